-- Begins every script: notices a loss of data, and reads the entries.
--
-- KEYS[1]   the shard's state, packed as META
-- KEYS[2]   the hash of one space's entries, by name (absent if count is 0)
-- KEYS[3..] log keys, in the order in which the commands use them
-- ARGV      count names, and then the input: a header and count commands
--
-- Times are microseconds since 1970 on this server's clock. What a script costs is
-- mostly the strings, tables and closures that it makes, so it makes few.

local META = '<ddddddI4c0I4c0' -- epoch, noticed, lastToken, verified, replicas, hadReplica, identity, extra
local ENTRY = '<dddI4c0I4c0I4c0' -- deadline, token, seq, holder, record, line
local ANSWER = '<ddI4c0' -- the command's number, a code, an entry or an error
local APPLIED, REFUSED, RESET, OUTBID, REPEATED, DAMAGED, EVICTING, UNWRITABLE = 0, 1, 2, 3, 4, 5, 6, 7

local call, pack, read, pcall = redis.call, struct.pack, struct.unpack, pcall
local names, count = ARGV, #ARGV - 1
local input = names[count + 1]
-- uncached: the caller was told NOSCRIPT. tidy: there are names but no commands.
-- knownEpoch, knownToken: the latest that the caller has seen of this shard.
-- floor: the latest epoch that it has seen of the whole store.
local uncached, checkEviction, tidy, knownEpoch, knownToken, floor, at = read('<BBBddd', input)

local now = call('TIME')
now = now[1] * 1000000 + now[2]

local epoch, noticed, lastToken, verified, replicas, hadReplica, identity = 0, 0, 0, 0, -1, 0, ''
local extra = '' -- the backend's own
local meta = call('GET', KEYS[1])
local lost
if meta then
  epoch, noticed, lastToken, verified, replicas, hadReplica, identity, extra = read(META, meta)
  if knownEpoch == epoch then
    lost = knownToken > lastToken
  else -- unless another caller has begun a window, in an epoch that everyone sees as new
    lost = knownEpoch > 0 and (noticed == 0 or epoch < knownEpoch or epoch <= floor)
  end
else -- the script cache outlives FLUSHALL
  lost = knownEpoch > 0 or floor > 0 or uncached == 0
end
local metaChanged = not meta

-- A restart or a promotion changes the replication ID. Neither brings a client
-- to another server within 50 ms, so a busy one need not be asked by every script.
if uncached == 1 or now - verified > 50000 or now < verified then
  local info = redis.pcall('INFO', 'replication')
  local id = type(info) == 'string' and string.match(info, 'master_replid:(%x+)')
  if id then
    if id ~= identity then
      lost = lost or identity ~= '' or (meta and uncached == 1)
      if not string.find(info, 'second_repl_offset:-1', 1, true) then hadReplica = 0 end -- promoted
      identity, metaChanged = id, true
    end
    replicas = tonumber(string.match(info, 'connected_slaves:(%d+)')) or -1
    if replicas > 0 and hadReplica == 0 then hadReplica, metaChanged = 1, true end
  elseif meta and uncached == 1 then -- without INFO, an empty cache is the only sign
    lost, identity = true, ''
  end
  verified = now
end

if lost or not meta then
  epoch = math.max(now, epoch + 1, knownEpoch + 1, floor + 1)
  noticed, metaChanged = lost and now or 0, true
elseif noticed > now then -- the clock was set back
  noticed, metaChanged = now, true
end
if knownToken > lastToken then lastToken, metaChanged = knownToken, true end

local evicts = false
if checkEviction == 1 then
  local info = redis.pcall('INFO', 'memory')
  evicts = type(info) == 'string' and string.find(info, 'maxmemory_policy:allkeys', 1, true)
    and not string.find(info, '\nmaxmemory:0\r', 1, true)
end

local stored = count > 0 and call('HMGET', KEYS[2], unpack(names, 1, count))

-- What the commands leave for finish.lua:
local token = 0 -- given to this script's acquisitions
local wrote = false -- whether a write has gone through
local sets, setCount = nil, 0 -- name, entry, ...
local deletes -- name, ...
local logs, logCount = nil, 0 -- first key, number of lines (0 deletes the log), their place in input, ...
local hints -- packed name and next holder, ...
local answers -- packed as ANSWER, ...

-- Stores lastToken and verified, and must succeed before anything is granted: as
-- the script's first write, it fails on a server that is out of memory. Returns
-- that error, if so.
local function reserve(highest, checked)
  local reply = redis.pcall('SETRANGE', KEYS[1], '16', struct.pack('<dd', highest, checked))
  if type(reply) == 'table' then return string.find(reply.err, 'OOM', 1, true) and reply.err or error(reply) end
end

