-- ARGV has four words a write: the key, how the stored entry must start ("" for any way, "-" for
-- absent), the new entry ("" to delete), and its time.
-- Returns 0, or the number of the write that is refused: negative if it meets a newer format.
-- Text says why it stopped amid the writes.
-- A fourth key is where a batch that has an id keeps that number.
local entries, by_key, by_time, answer = KEYS[1], KEYS[2], KEYS[3], KEYS[4]

local earlier = answer and redis.call('GET', answer)
if earlier then
  return tonumber(earlier)
end

local function remember(number)
  if answer then
    redis.call('SET', answer, number, 'EX', 2 * 24 * 60 * 60)
  end
  return number
end

for at = 1, #ARGV, 4 do
  local stored, expected = redis.call('HGET', entries, ARGV[at]) or '-', ARGV[at + 1]
  if stored ~= '-' and stored:sub(1, 2) ~= '1 ' then
    return remember(-(at + 3) / 4)
  elseif stored:sub(1, #expected) ~= expected then
    return remember((at + 3) / 4)
  end
end

-- Redis rolls nothing back. These change nothing, as no key is empty, and fail where a write would:
-- on a key of another type, or a server that is full, read-only or forbids the command.
redis.call('ZADD', by_key, 'XX', 0, '')
redis.call('ZREM', by_time, '')
redis.call('HDEL', entries, '')

local is_done, why = pcall(function()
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
  remember(0)
end)
return is_done and 0 or tostring(type(why) == 'table' and why.err or why)
