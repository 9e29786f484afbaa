-- Each owner's lists of clips. This file follows `keys.lua` in one script.
--
-- A list is a sorted set of ids by their start in microseconds. A clip is in one list for each of its tags, and in that of
-- the empty tag. The owner's other logs are in a set of their own, so that they can be erased. Without logins the owner
-- is empty. A log's hash says where the log is: `list_owner`, `listed_at`, and `tags` if it is a listed clip.
local lists = {}

local INDEX_BATCH = 200
-- The last write of the newest log that `index_released` has looked at.
local INDEXED_UNTIL = prefix .. 'indexed_until'

-- The length keeps an owner's name from running into a tag.
local function list_key(owner, tag) return key('list', #owner .. ':' .. owner .. ':' .. tag) end

local function decode(json)
  local is_valid, value = pcall(cjson.decode, json or '')
  return is_valid and type(value) == 'table' and value or {}
end

local function keys_of(owner, tags)
  if not tags then return owner ~= '' and { key('unlisted', owner) } or {} end
  local keys = { list_key(owner, '') }
  for _, tag in ipairs(decode(tags)) do keys[#keys + 1] = list_key(owner, tag) end
  return keys
end

local function announce_list(owner) announce('list:' .. owner, '') end

-- `tags` is a JSON array, and `at` a string of digits.
local function add(id, header, tags, at)
  header = decode(header)
  local owner = type(header.owner) == 'string' and header.owner or ''
  tags = type(header.fingerprint) == 'string' and tags
  for _, list in ipairs(keys_of(owner, tags)) do call('ZADD', list, at, id) end
  call('HSET', key('log', id), 'list_owner', owner, 'listed_at', at)
  if not tags then return end
  call('HSET', key('log', id), 'tags', tags)
  announce_list(owner)
end

function lists.add(id, header, tags)
  local time = call('TIME')
  add(id, header, tags, time[1] .. string.format('%06d', time[2]))
end

-- It works on a damaged log too.
function lists.remove(id)
  local owner, tags = unpack(redis.pcall('HMGET', key('log', id), 'list_owner', 'tags'))
  if not owner then return end
  for _, list in ipairs(keys_of(owner, tags)) do call('ZREM', list, id) end
  if tags then announce_list(owner) end
end

-- `standing` is `Standing` of standing.rs. With `is_new_history` it may be less than before.
function lists.advance(id, standing, is_new_history)
  local owner, stage, percent, question_seq =
    unpack(call('HMGET', key('log', id), 'list_owner', 'stage', 'percent', 'question_seq'))
  stage, percent, question_seq = tonumber(stage) or 0, tonumber(percent) or 0, tonumber(question_seq) or 0
  if is_new_history then
    stage, percent = 0, 0
  elseif standing.stage <= stage and standing.percent <= percent and standing.question_seq == question_seq then
    return
  end
  call('HSET', key('log', id), 'stage', math.max(stage, standing.stage), 'percent', math.max(percent, standing.percent),
    'question_seq', standing.question_seq)
  if owner then announce_list(owner) end
end

-- Adds a log that the first release has written, at the time of its first message.
local function index_if_released(id)
  local owner, header = unpack(redis.pcall('HMGET', key('log', id), 'list_owner', 'header'))
  if owner or not header then return end
  local first = redis.pcall('XRANGE', key('messages', id), '-', '+', 'COUNT', 1)[1]
  local timestamp = tonumber(decode(first and first[2][2]).timestamp) or now()
  add(id, header, '[]', string.format('%.0f000', timestamp))
end

function lists.note_end(id)
  local owner = call('HGET', key('log', id), 'list_owner')
  if owner then announce_list(owner) else index_if_released(id) end
end

-- Goes on through the logs in the order of their last write, since a node of the first release may still be writing.
-- Returns whether there may be more.
function lists.index_released()
  use_reserve()
  local after = '(' .. (call('GET', INDEXED_UNTIL) or 0)
  local batch = call('ZRANGEBYSCORE', WRITTEN, after, '(' .. now(), 'WITHSCORES', 'LIMIT', 0, INDEX_BATCH)
  if #batch == 0 then return false end
  -- The batch may end among logs of the same millisecond.
  for _, id in ipairs(call('ZRANGEBYSCORE', WRITTEN, after, batch[#batch])) do index_if_released(id) end
  call('SET', INDEXED_UNTIL, batch[#batch])
  return #batch == 2 * INDEX_BATCH
end

-- The newest `limit` ids of a list. A node of the first release deletes a log and leaves its id here, and that id may
-- then become someone else's. So each is checked against its log.
local function newest(list, owner, limit)
  local ids = {}
  while #ids < limit do
    local entries = call('ZREVRANGE', list, #ids, limit - 1, 'WITHSCORES')
    if #entries == 0 then break end
    for index = 1, #entries, 2 do
      local id, at = entries[index], tonumber(entries[index + 1])
      local own = redis.pcall('HMGET', key('log', id), 'list_owner', 'listed_at')
      if own[1] == owner and tonumber(own[2]) == at then ids[#ids + 1] = id else call('ZREM', list, id) end
    end
  end
  return ids
end

-- Each row is as `Row` of list.rs.
function lists.read(owner, tag, limit)
  local rows = {}
  for index, id in ipairs(newest(list_key(owner, tag), owner, tonumber(limit))) do
    local at, tags, history, ended_in, ending, stage, percent, question_seq = unpack(call('HMGET', key('log', id),
      'listed_at', 'tags', 'history', 'ended_in', 'ending', 'stage', 'percent', 'question_seq'))
    rows[index] = {
      id, tonumber(at), tags or '', epoch({ history = history or '', ended_in = ended_in }), ending or '',
      tonumber(stage) or 0, tonumber(percent) or 0, tonumber(question_seq) or 0,
    }
  end
  return rows
end

function lists.owned_logs(owner, limit)
  local clips = newest(list_key(owner, ''), owner, tonumber(limit))
  return #clips > 0 and clips or newest(key('unlisted', owner), owner, tonumber(limit))
end
