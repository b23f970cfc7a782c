-- ARGV has the two ends of a range of keys, and a limit. Returns keys and entries by turns, and
-- after 4 MiB or the limit, one more key if there is one.
local page, bytes, limit = {}, 0, tonumber(ARGV[3])
for at, key in ipairs(redis.call('ZRANGEBYLEX', KEYS[2], ARGV[1], ARGV[2], 'LIMIT', 0, limit + 1)) do
  page[#page + 1] = key
  if at > limit or bytes >= 4194304 then
    break
  end
  page[#page + 1] = redis.call('HGET', KEYS[1], key) or ''
  bytes = bytes + #page[#page]
end
return page
