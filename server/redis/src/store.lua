-- Every operation of the Redis store, so that each is atomic.
-- Arguments: the operation, the key prefix, a token for this run of Redis, then the operation's own.
local operation, prefix, run = ARGV[1], ARGV[2], ARGV[3]
local call = redis.call

-- A larger append is announced without its messages: Redis drops a subscriber whose buffer grows.
local MAX_ANNOUNCED_BYTES = 32768
local EXPIRY_BATCH = 200

-- For each id: a hash for the log, a stream of its messages, its resend keys by seq, and its agents' states.
local function key(part, id) return prefix .. part .. ':' .. id end
-- Logs that can expire, by last write; and leases, by deadline.
local WRITTEN, LEASES = prefix .. 'written', prefix .. 'leases'
-- The bytes that each user stores. An upload is named "<file id>:<owner>": it has a hash of its parts' sizes, and is listed
-- by last write.
local USAGE, UPLOADS = prefix .. 'usage', prefix .. 'uploads'

-- At `maxmemory`, Redis refuses a script whose first write could use memory, and lets any other finish. Neither of these
-- changes anything, since their key never exists.
local function need_room() call('SET', prefix .. 'nothing', '', 'XX') end
local function use_reserve() call('DEL', prefix .. 'nothing') end

local function damaged(what) error({ err = 'DAMAGED ' .. what }) end

local function add_usage(owner, bytes)
  if bytes ~= 0 and call('HINCRBY', USAGE, owner, bytes) <= 0 then call('HDEL', USAGE, owner) end
end

local function now()
  local time = call('TIME')
  return time[1] * 1000 + math.floor(time[2] / 1000)
end

local function load(id)
  local fields = call('HMGET', key('log', id), 'history', 'header', 'expiry', 'first', 'head', 'ending', 'ended_in', 'owner')
  if not fields[1] then return false end
  if not (fields[2] and tonumber(fields[4]) and tonumber(fields[5])) then damaged('the header of ' .. id) end
  return {
    id = id, history = fields[1], header = fields[2], expiry = fields[3],
    first = tonumber(fields[4]), head = tonumber(fields[5]), ending = fields[6] or '', ended_in = fields[7],
    owner = fields[8],
  }
end

-- A restart or a failover may lose the newest writes, so an open log has a new epoch in each run of Redis.
-- A log that still has its end has lost nothing.
local function epoch(log) return log.history .. (log.ended_in or run) end

-- Lines: "epoch first head from ending", the header, then one for each message.
local function page(log, from, messages)
  local head = epoch(log) .. ' ' .. log.first .. ' ' .. log.head .. ' ' .. from .. ' ' .. log.ending .. '\n' .. log.header
  return #messages == 0 and head or head .. '\n' .. table.concat(messages, '\n')
end

local function announce(id, change) call('PUBLISH', key('changes', id), change) end

-- Logs of the first release have no `owner`, and so count for nobody.
local function count(log, bytes)
  if not log.owner then return end
  call('HINCRBY', key('log', log.id), 'bytes', bytes)
  add_usage(log.owner, bytes)
end

-- It works on a damaged log too.
local function erase(id)
  local counted = redis.pcall('HMGET', key('log', id), 'owner', 'bytes')
  if counted[1] then add_usage(counted[1], -(tonumber(counted[2]) or 0)) end
  call('UNLINK', key('log', id), key('messages', id), key('keys', id), key('states', id))
  call('ZREM', WRITTEN, id)
end

-- Adds the arguments from `start` on as messages, and returns them with their total size.
local function write(log, ending, start)
  local messages, bytes, stream = {}, 0, key('messages', log.id)
  -- A clip whose stream is damaged must still end, so that it expires and its readers meet the damage.
  local add = ending == 'failed' and redis.pcall or call
  for index = start, #ARGV do
    log.head = log.head + 1
    add('XADD', stream, log.head .. '-0', 'm', ARGV[index])
    messages[#messages + 1], bytes = ARGV[index], bytes + #ARGV[index]
  end
  call('HSET', key('log', log.id), 'head', log.head)
  count(log, bytes)
  if ending ~= '' then
    log.ending, log.ended_in = ending, run
    call('HSET', key('log', log.id), 'ending', ending, 'ended_in', run)
  end
  if log.expiry == 'idle' or (log.expiry == 'ended' and ending ~= '') then call('ZADD', WRITTEN, now(), log.id) end
  return messages, bytes
end

local function trim(log, keep)
  if log.head - keep < log.first then return end
  log.first = log.head - keep + 1
  call('HSET', key('log', log.id), 'first', log.first)
  call('XTRIM', key('messages', log.id), 'MINID', log.first)
  call('ZREMRANGEBYSCORE', key('keys', log.id), 0, log.first - 1)
end

-- An entry is "rank seq message". Ranks have 20 digits and compare as text, since Lua's numbers stop at 2^53.
-- Returns false if the append is refused.
local function set_state(log, agent, rule, number, message)
  local entry = call('HGET', key('states', log.id), agent)
  local rank, seq = string.match(entry or '', '^(%d+) (%d+)')
  if rule == 'succeed' then
    if tonumber(seq or '') ~= tonumber(number) then return false end
  elseif rule == 'advance' and rank and rank > number then
    return true
  else
    rank = number
  end
  call('HSET', key('states', log.id), agent, rank .. ' ' .. (log.head + 1) .. ' ' .. message)
  return true
end

local operations = {}

function operations.create(id, replaces, history, header, owner, overhead, expiry, ending)
  local old = load(id)
  if (old and epoch(old) or '') ~= replaces then return false end
  need_room()
  erase(id)
  call('HSET', key('log', id), 'history', history, 'header', header, 'expiry', expiry, 'first', 1, 'head', 0)
  if owner ~= '' then call('HSET', key('log', id), 'owner', owner) end
  local log = load(id)
  count(log, tonumber(overhead))
  write(log, ending, 12)
  announce(id, '')
  return page(log, 1, {})
end

function operations.append(id, expected, after, ending, resend_key, agent, rule, number, keep, message)
  local log = load(id)
  if not log or log.ending ~= '' or epoch(log) ~= expected then return false end
  if after ~= '' and tonumber(after) ~= log.head then return false end
  local earlier = resend_key ~= '' and call('ZSCORE', key('keys', id), resend_key)
  if earlier then return tonumber(earlier) end
  if ending == 'failed' then use_reserve() end
  if rule ~= '' and not set_state(log, agent, rule, number, message) then return false end
  local from = log.head + 1
  local messages, bytes = write(log, ending, 13)
  if resend_key ~= '' then call('ZADD', key('keys', id), log.head, resend_key) end
  if keep ~= '' then trim(log, tonumber(keep)) end
  announce(id, bytes <= MAX_ANNOUNCED_BYTES and page(log, from, messages) or '')
  return log.head
end

-- A page stops before any damage, and the next one reports it.
function operations.read(id, after, max_bytes)
  local log = load(id)
  if not log then return false end
  local from = math.max(math.min(tonumber(after), 1e13) + 1, log.first)
  local messages, room, wanted = {}, tonumber(max_bytes), 4
  while room > 0 and from + #messages <= log.head do
    local before, largest = #messages, 1
    for _, entry in ipairs(call('XRANGE', key('messages', id), from + before, log.head, 'COUNT', wanted)) do
      if room <= 0 or entry[1] ~= (from + #messages) .. '-0' then break end
      local message = entry[2][2]
      messages[#messages + 1], room, largest = message, room - #message, math.max(largest, #message)
    end
    if #messages == 0 then damaged('message ' .. from .. ' of ' .. id .. ' is missing') end
    if #messages == before then break end
    -- XRANGE counts messages, not bytes, so the next fetch is sized by the last.
    wanted = math.min(math.ceil(room / largest), wanted * 4, 256)
  end
  return page(log, from, messages)
end

function operations.snapshot(id)
  local log = load(id)
  return log and page(log, 1, call('HVALS', key('states', id)))
end

function operations.delete(id)
  use_reserve()
  erase(id)
  announce(id, '')
end

function operations.stored_bytes(owner) return tonumber(call('HGET', USAGE, owner)) or 0 end

function operations.count_upload(upload, owner, part, bytes, limit)
  need_room()
  local added = tonumber(bytes) - (tonumber(call('HGET', key('upload', upload), part)) or 0)
  if added > 0 then
    if operations.stored_bytes(owner) + added > tonumber(limit) then return false end
    call('HSET', key('upload', upload), part, bytes)
    add_usage(owner, added)
  end
  call('ZADD', UPLOADS, now(), upload)
  return true
end

function operations.forget_upload(upload)
  use_reserve()
  local bytes = 0
  for _, size in ipairs(call('HVALS', key('upload', upload))) do bytes = bytes + size end
  add_usage(string.match(upload, ':(.*)'), -bytes)
  call('UNLINK', key('upload', upload))
  call('ZREM', UPLOADS, upload)
end

-- Returns whether there may be more.
function operations.expire(age)
  local function due(list) return call('ZRANGEBYSCORE', list, '-inf', now() - age, 'LIMIT', 0, EXPIRY_BATCH) end
  local logs, uploads = due(WRITTEN), due(UPLOADS)
  for _, id in ipairs(logs) do operations.delete(id) end
  for _, upload in ipairs(uploads) do operations.forget_upload(upload) end
  return #logs == EXPIRY_BATCH or #uploads == EXPIRY_BATCH
end

function operations.hold(lease, ttl)
  use_reserve()
  call('ZADD', LEASES, now() + ttl, lease)
end

function operations.lapsed() return call('ZRANGEBYSCORE', LEASES, '-inf', now()) end

function operations.forget(lease)
  local deadline = call('ZSCORE', LEASES, lease)
  if deadline and tonumber(deadline) <= now() then call('ZREM', LEASES, lease) end
end

-- Lua cannot unpack thousands of messages, so `write` takes them from ARGV.
return operations[operation](unpack(ARGV, 4, math.min(#ARGV, 13)))
