-- ARGV has four words a write: the key, how the stored entry must start ("" for any way, "-" for
-- absent), the new entry ("" to delete), and its time.
-- Returns 0, or the number of the write that is refused: negative if it meets a newer format.
local entries, by_key, by_time = KEYS[1], KEYS[2], KEYS[3]

for at = 1, #ARGV, 4 do
  local stored, expected = redis.call('HGET', entries, ARGV[at]) or '-', ARGV[at + 1]
  if stored ~= '-' and stored:sub(1, 2) ~= '1 ' then
    return -(at + 3) / 4
  elseif stored:sub(1, #expected) ~= expected then
    return (at + 3) / 4
  end
end

-- These fail on a key of another type, which must not happen between two writes.
redis.call('ZCARD', by_key)
redis.call('ZCARD', by_time)

for at = 1, #ARGV, 4 do
  local key, entry = ARGV[at], ARGV[at + 2]
  if entry == '' then
    redis.call('HDEL', entries, key)
    redis.call('ZREM', by_key, key)
    redis.call('ZREM', by_time, key)
  else
    redis.call('HSET', entries, key, entry)
    redis.call('ZADD', by_key, 0, key)
    redis.call('ZADD', by_time, ARGV[at + 3], key)
  end
end
return 0
