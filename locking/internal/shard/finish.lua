
-- Ends every script: writes what the commands decided.
--
-- Returns one string: the shard's packed state, and then an ANSWER for each
-- command that has more to say than "applied".

-- Out of memory, a script may go on if its first write cannot add any.
if not wrote and (metaChanged or sets and not deletes) then call('PERSIST', KEYS[1]) end
if metaChanged then
  call('SET', KEYS[1], pack(META, epoch, noticed, lastToken, verified, replicas, hadReplica, #identity, identity, #extra, extra))
end
if deletes then call('HDEL', KEYS[2], unpack(deletes)) end
if sets then call('HSET', KEYS[2], unpack(sets)) end

local keys = KEYS
for i = 1, logCount, 3 do
  local key, lines, from = logs[i], logs[i + 1], logs[i + 2]
  if lines == 0 then call('DEL', keys[key], keys[key + 1]) end
  for k = key, key + lines - 1 do
    local keep, data
    keep, data, from = read('<dI4c0', input, from)
    local length = call('RPUSH', keys[k], data)
    if length > keep * 1.25 then call('LTRIM', keys[k], length - keep, -1) end
  end
end

if hints then -- only hints, so a user who may not publish can still lock
  redis.pcall('PUBLISH', (string.gsub(KEYS[2], '{.-}:entries:', 'hints:', 1)), table.concat(hints))
end

local head = pack('<ddddddddI4c0I4c0', now, epoch, noticed, token, lastToken, replicas, hadReplica, evicts and 1 or 0,
  #identity, identity, #extra, extra)
return answers and head .. table.concat(answers) or head
