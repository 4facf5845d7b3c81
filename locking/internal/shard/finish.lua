
-- Ends every script: writes what the commands decided.
--
-- Returns the shard's packed state, and then three values (number, code, entry
-- or error) for each command that has more to say than "applied".

-- Out of memory, a script may go on if its first write cannot add any.
if not wrote and (metaChanged or setCount > 0 and not deletes) then call('PERSIST', KEYS[1]) end
if deletes then call('HDEL', KEYS[2], unpack(deletes)) end
if metaChanged then
  call('SET', KEYS[1], pack(META, epoch, noticed, lastToken, verified, replicas, hadReplica, #identity, identity, #extra, extra))
end
if setCount > 0 then call('HSET', KEYS[2], unpack(sets)) end

for i = 1, logCount, 3 do
  local key, lines, from = logs[i], logs[i + 1], logs[i + 2]
  if lines == 0 then call('DEL', KEYS[key], KEYS[key + 1]) end
  for k = key, key + lines - 1 do
    local keep, data
    keep, data, from = read('<dI4c0', input, from)
    local length = call('RPUSH', KEYS[k], data)
    if length > keep * 1.25 then call('LTRIM', KEYS[k], length - keep, -1) end
  end
end

if hints then -- only hints, so a user who may not publish can still lock
  redis.pcall('PUBLISH', (string.gsub(KEYS[2], '{.-}:entries:', 'hints:', 1)), table.concat(hints))
end

answers[1] = pack('<ddddddddI4c0I4c0', now, epoch, noticed, token, lastToken, replicas, hadReplica, evicts and 1 or 0,
  #identity, identity, #extra, extra)
return answers
