-- ARGV has the latest time to delete, and how many entries to keep.
local entries, by_key, by_time = KEYS[1], KEYS[2], KEYS[3]
local count = math.max(redis.call('ZCOUNT', by_time, '-inf', ARGV[1]), redis.call('ZCARD', by_time) - ARGV[2])
if count > 0 then
  for _, key in ipairs(redis.call('ZRANGE', by_time, 0, count - 1)) do
    redis.call('HDEL', entries, key)
    redis.call('ZREM', by_key, key)
  end
  redis.call('ZREMRANGEBYRANK', by_time, 0, count - 1)
end
return 0
