-- Every operation of the Redis store, so that each is atomic. This file follows `keys.lua` and `lists.lua` in one script.

-- A larger append is announced without its messages: Redis drops a subscriber whose buffer grows.
local MAX_ANNOUNCED_BYTES = 32768
local EXPIRY_BATCH = 200
local REWIND_BATCH = 256

local function damaged(what) error({ err = 'DAMAGED ' .. what }) end

local function add_usage(owner, bytes)
  if bytes ~= 0 and call('HINCRBY', USAGE, owner, bytes) <= 0 then call('HDEL', USAGE, owner) end
end

local function load(id)
  local fields =
    call('HMGET', key('log', id), 'history', 'header', 'expiry', 'first', 'head', 'ending', 'ended_in', 'owner', 'skipped')
  if not fields[1] then return false end
  if not (fields[2] and tonumber(fields[4]) and tonumber(fields[5])) then damaged('the header of ' .. id) end
  return {
    id = id, history = fields[1], header = fields[2], expiry = fields[3],
    first = tonumber(fields[4]), head = tonumber(fields[5]), ending = fields[6] or '', ended_in = fields[7],
    owner = fields[8], skipped = tonumber(fields[9]) or 0,
  }
end

-- A stream never takes an id twice, so after a rewind a message's id is its seq plus the number of messages that had been
-- taken back before it was written. `skips` lists each such number by the first seq that it holds for.
local function skipped_before(log, seq)
  if log.skipped == 0 then return 0 end
  return tonumber(call('ZREVRANGEBYSCORE', key('skips', log.id), seq, 0, 'LIMIT', 0, 1)[1]) or 0
end

-- Lines: "epoch first head from ending", the header, then one for each message.
local function page(log, from, messages)
  local head = epoch(log) .. ' ' .. log.first .. ' ' .. log.head .. ' ' .. from .. ' ' .. log.ending .. '\n' .. log.header
  return #messages == 0 and head or head .. '\n' .. table.concat(messages, '\n')
end

-- Logs of the first release have no `owner`, and so count for nobody.
local function count(log, bytes)
  if not log.owner or bytes == 0 then return end
  call('HINCRBY', key('log', log.id), 'bytes', bytes)
  add_usage(log.owner, bytes)
end

-- It works on a damaged log too.
local function erase(id)
  local counted = redis.pcall('HMGET', key('log', id), 'owner', 'bytes')
  if counted[1] then add_usage(counted[1], -(tonumber(counted[2]) or 0)) end
  lists.remove(id)
  call('UNLINK', key('log', id), key('messages', id), key('keys', id), key('states', id), key('skips', id), key('entries', id))
  call('ZREM', WRITTEN, id)
end

-- Adds the arguments from `start` on as messages, and returns them with their total size.
local function write(log, ending, start)
  local messages, bytes, stream = {}, 0, key('messages', log.id)
  -- A clip whose stream is damaged must still end, so that it expires and its readers meet the damage.
  local add = ending == 'failed' and redis.pcall or call
  for index = start, #ARGV do
    log.head = log.head + 1
    add('XADD', stream, (log.head + log.skipped) .. '-0', 'm', ARGV[index])
    messages[#messages + 1], bytes = ARGV[index], bytes + #ARGV[index]
  end
  call('HSET', key('log', log.id), 'head', log.head)
  count(log, bytes)
  if ending ~= '' then
    log.ending, log.ended_in = ending, run
    call('HSET', key('log', log.id), 'ending', ending, 'ended_in', run)
    lists.note_end(log.id)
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

local function begin(id, history, header, owner, overhead, expiry, tags)
  erase(id)
  call('HSET', key('log', id), 'history', history, 'header', header, 'expiry', expiry, 'first', 1, 'head', 0)
  if owner ~= '' then call('HSET', key('log', id), 'owner', owner) end
  lists.add(id, header, tags)
  local log = load(id)
  count(log, tonumber(overhead))
  return log
end

-- Deletes the messages after `keep`, and opens the log under another history. What stays takes no time.
local function rewind(log, keep, history)
  local stream, from = key('messages', log.id), keep + skipped_before(log, keep) + 1
  repeat
    local ids, bytes = {}, 0
    for index, entry in ipairs(call('XRANGE', stream, from, '+', 'COUNT', REWIND_BATCH)) do
      ids[index], bytes = entry[1], bytes + #entry[2][2]
    end
    if #ids > 0 then call('XDEL', stream, unpack(ids)) end
    count(log, -bytes)
  until #ids < REWIND_BATCH
  local skipped = log.skipped + log.head - keep
  if skipped > log.skipped then
    call('ZREMRANGEBYSCORE', key('skips', log.id), keep + 1, '+inf')
    call('ZADD', key('skips', log.id), keep + 1, skipped)
  end
  call('HSET', key('log', log.id), 'history', history, 'head', keep, 'skipped', skipped)
  call('HDEL', key('log', log.id), 'ending', 'ended_in')
  call('ZREM', WRITTEN, log.id)
  return load(log.id)
end

-- Sets a field that counts for the log's owner.
local function set_counted(log, part, field, content)
  count(log, #content - call('HSTRLEN', key(part, log.id), field))
  call('HSET', key(part, log.id), field, content)
end

local function announce_append(log, messages, bytes)
  return announce(log.id, bytes <= MAX_ANNOUNCED_BYTES and page(log, log.head - #messages + 1, messages) or '')
end

local operations = { list = lists.read, owned_logs = lists.owned_logs, index_released = lists.index_released }

function operations.create(id, replaces, history, header, owner, overhead, expiry, ending)
  local old = load(id)
  if (old and epoch(old) or '') ~= replaces then return false end
  need_room()
  local log = begin(id, history, header, owner, overhead, expiry, '[]')
  write(log, ending, 12)
  announce(id, '')
  return page(log, 1, {})
end

-- Returns the seq of the last message, and how many nodes were told of it.
function operations.append(id, expected, after, ending, resend_key, agent, rule, number, keep, standing, message)
  local log = load(id)
  if not log or log.ending ~= '' or epoch(log) ~= expected then return false end
  if after ~= '' and tonumber(after) ~= log.head then return false end
  local earlier = resend_key ~= '' and call('ZSCORE', key('keys', id), resend_key)
  if earlier then return { tonumber(earlier), 0 } end
  if ending == 'failed' then use_reserve() end
  if rule ~= '' and not set_state(log, agent, rule, number, message) then return false end
  local messages, bytes = write(log, ending, 14)
  if standing ~= '' then lists.advance(id, cjson.decode(standing)) end
  if resend_key ~= '' then call('ZADD', key('keys', id), log.head, resend_key) end
  if keep ~= '' then trim(log, tonumber(keep)) end
  return { log.head, announce_append(log, messages, bytes) }
end

-- `plan` is the JSON of `Plan` in job.rs. The arguments after `handshake` are the entries' contents, and then the messages.
function operations.change_job(id, plan, state, handshake)
  plan = cjson.decode(plan)
  local log = load(id)
  if (log and epoch(log) or '') ~= plan.epoch then return false end
  if plan.kind ~= 'begin' then
    if not log or tonumber(call('HGET', key('log', id), 'job_version')) ~= plan.version then return false end
    if log.ending ~= '' and plan.kind ~= 'retry' then return false end
  end
  if plan.needs_room then need_room() else use_reserve() end

  if plan.kind == 'begin' then
    log = begin(id, plan.history, plan.header, plan.owner, plan.overhead, 'ended', plan.tags)
  elseif plan.kind ~= 'continue' then
    log = rewind(log, plan.keep, plan.history)
  end
  if plan.kind == 'retry' then
    -- A stream's entry cannot be changed, so this field stands in for the first.
    set_counted(log, 'log', 'handshake', handshake)
    log.header = plan.header
    call('HSET', key('log', id), 'header', plan.header)
  end
  local messages, bytes = write(log, plan.ending, 8 + #plan.entries)
  for index, name in ipairs(plan.entries) do set_counted(log, 'entries', name, ARGV[7 + index]) end
  call('HSET', key('log', id), 'job_state', state)
  call('HINCRBY', key('log', id), 'job_version', 1)
  lists.advance(id, plan.standing, plan.kind == 'rewind' or plan.kind == 'retry')
  for _, lease in ipairs(plan.release) do operations.release(lease) end
  for _, held in ipairs(plan.hold) do operations.hold(held[1], held[2]) end

  if plan.wakes_watchers or plan.kind ~= 'continue' then
    announce(id, '')
  elseif #messages > 0 then
    announce_append(log, messages, bytes)
  end
  return page(log, 1, {})
end

function operations.job(id)
  local log = load(id)
  local job = log and call('HMGET', key('log', id), 'job_version', 'job_state')
  if not (job and job[1]) then return false end
  if not (tonumber(job[1]) and job[2]) then damaged('the job of ' .. id) end
  return { page(log, 1, {}), tonumber(job[1]), job[2] }
end

function operations.job_entries(id)
  local contents = {}
  for index = 5, #ARGV do contents[index - 4] = call('HGET', key('entries', id), ARGV[index]) end
  return contents
end

-- A page stops before any damage, and the next one reports it.
function operations.read(id, after, max_bytes)
  local log = load(id)
  if not log then return false end
  local from = math.max(math.min(tonumber(after), 1e13) + 1, log.first)
  local messages, room, wanted = {}, tonumber(max_bytes), 4
  while room > 0 and from + #messages <= log.head do
    local before, largest = #messages, 1
    local base = from + skipped_before(log, from + before)
    for _, entry in ipairs(call('XRANGE', key('messages', id), base + before, log.head + log.skipped, 'COUNT', wanted)) do
      if room <= 0 or entry[1] ~= (base + #messages) .. '-0' then break end
      local message = entry[2][2]
      messages[#messages + 1], room, largest = message, room - #message, math.max(largest, #message)
    end
    if #messages == 0 then damaged('message ' .. from .. ' of ' .. id .. ' is missing') end
    if #messages == before then break end
    -- XRANGE counts messages, not bytes, so the next fetch is sized by the last.
    wanted = math.min(math.ceil(room / largest), wanted * 4, 256)
  end
  if from == 1 and messages[1] then messages[1] = call('HGET', key('log', id), 'handshake') or messages[1] end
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

-- Returns the cursor to go on from, which is 0 at the end.
function operations.forget_uploads_of(owner, cursor)
  local next_cursor, entries = unpack(call('ZSCAN', UPLOADS, cursor, 'COUNT', EXPIRY_BATCH))
  for index = 1, #entries, 2 do
    if string.match(entries[index], ':(.*)') == owner then operations.forget_upload(entries[index]) end
  end
  return next_cursor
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

function operations.leases() return call('ZRANGE', LEASES, 0, -1) end

local function has_lapsed(lease)
  local deadline = call('ZSCORE', LEASES, lease)
  return deadline and tonumber(deadline) <= now()
end

function operations.release(lease) call('ZREM', LEASES, lease) end

function operations.forget(lease)
  if has_lapsed(lease) then operations.release(lease) end
end

function operations.take(lease, ttl)
  if not has_lapsed(lease) then return false end
  operations.hold(lease, ttl)
  return true
end

-- Lua cannot unpack thousands of messages, so `write` takes them from ARGV.
return operations[operation](unpack(ARGV, 4, math.min(#ARGV, 14)))
