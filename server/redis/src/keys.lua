-- The layout of the keys, and what the rest of the script shares.
-- Arguments: the operation, the key prefix, a token for this run of Redis, then the operation's own.
local operation, prefix, run = ARGV[1], ARGV[2], ARGV[3]
local call = redis.call

-- For each id: a hash for the log, a stream of its messages, its resend keys by seq, and its agents' states.
-- A clip's job has its state in the log's hash, and a hash of its entries.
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

local function now()
  local time = call('TIME')
  return time[1] * 1000 + math.floor(time[2] / 1000)
end

-- A restart or a failover may lose the newest writes, so an open log has a new epoch in each run of Redis.
-- A log that still has its end has lost nothing.
local function epoch(log) return log.history .. (log.ended_in or run) end

-- Returns how many nodes watch the id.
local function announce(id, change) return call('PUBLISH', key('changes', id), change) end
