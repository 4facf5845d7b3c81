-- One node's part in the rounds of package redlock, one request for each name.
--
-- A request is packed as REQUEST, followed by logSize bytes of log lines. See
-- begin.lua for the keys and arguments, and finish.lua for the result. Each
-- answer carries the entry: as TAKE found it, and as the others left it.
--
-- An entry is a lock (deadline, holder, firm), a promise to refuse lower
-- ballots, and a value (version, seq, record, ballot, born, released, author).
-- A value with ballot 0 is tentative. lastToken is the promise of every entry
-- that is absent.

local REQUEST = '<BBBBBddddddddI4c0I4c0'
local STORED = ENTRY .. 'ddddddI4c0' -- promise, ballot, born, firm, durable, released, author
local WAITER = '<ddI4c0' -- deadline, ticket, holder; a line is a run of these
local PEEK, TAKE, UNDO, RENEW, RELEASE, PROMISE, ACCEPT, FORGET, ERA = 0, 1, 2, 3, 4, 5, 6, 7, 8
local NO_WRITE, DELETE = 0, 2
local ROUND_TIMEOUT = 3000000 -- how far apart two nodes may have started one lease
local PROVISIONAL = 1000000 -- how long a lock waits for its ACCEPT

-- Returns a line without its lapsed waiters, and the one with the lowest ticket.
-- The given holder keeps its place or joins, until deadline; with 0 it leaves.
local function reline(line, holder, deadline, ticket)
  local kept, first, lowest, from = {}, nil, nil, 1
  local function keep(ends, number, waiter)
    kept[#kept + 1] = pack(WAITER, ends, number, #waiter, waiter)
    if not first or number < lowest or number == lowest and waiter < first then first, lowest = waiter, number end
  end
  while from <= #line do
    local ends, number, waiter
    ends, number, waiter, from = read(WAITER, line, from)
    if now < ends and waiter == holder then
      ticket = math.min(ticket, number)
    elseif now < ends then
      keep(ends, number, waiter)
    end
  end
  if deadline > 0 then keep(deadline, ticket, holder) end
  return table.concat(kept), first
end

local function log(key, lines, from)
  logs = logs or {}
  logs[logCount + 1], logs[logCount + 2], logs[logCount + 3], logCount = key, lines, from, logCount + 3
end

-- extra is packed as STANDING.
local STANDING = '<dddd' -- era, began, pardoned, started
if extra == '' then
  local info = redis.pcall('INFO', 'server')
  local uptime = type(info) == 'string' and string.match(info, 'uptime_in_seconds:(%d+)') or 0
  extra, metaChanged = pack(STANDING, 0, 0, 0, now - uptime * 1000000), true
end

local logKey = 3
local cannotGrant

for i = 1, count do
  -- flag: TAKE may grant in one round; ACCEPT's value is released; ERA opens a window.
  -- number: UNDO's ticket; ACCEPT's born. A negative lease leaves the lock alone.
  local kind, write, notify, marks, flag, bid, lease, wantToken, wantSeq, wait, number, logKeys, logSize, who, newRecord
  if tidy == 0 then
    kind, write, notify, marks, flag, bid, lease, wantToken, wantSeq, wait, number, logKeys, logSize, who, newRecord, at = read(REQUEST, input, at)
  end

  local found = stored[i]
  local intact, deadline, version, seq, holder, record, line, first = true, 0, 0, 0, '', '', '', nil
  local promise, ballot, born, firm, durable, released, author = lastToken + 1, 0, 0, 0, 0, 0, ''
  if found then
    intact, deadline, version, seq, holder, record, line, promise, ballot, born, firm, durable, released, author = pcall(read, STORED, found)
    if intact and line ~= '' then intact, line, first = pcall(reline, line, (kind == RELEASE) and who, 0, 0) end
  end
  local live = intact and now < deadline
  local mine = live and holder == who
  if durable == 0 and not live then version, seq, ballot, author = 0, 0, 0, '' end

  local code, changed, frees = REFUSED, false, false

  if not intact then
    code = DAMAGED
  elseif kind == PEEK then
    code = APPLIED
  elseif kind == TAKE then
    if not wrote and not cannotGrant then
      cannotGrant = reserve(lastToken, verified)
      wrote = not cannotGrant
    end
    if evicts or cannotGrant then
      code = evicts and EVICTING or UNWRITABLE
    elseif not mine and (live or first and first ~= who) then
      if wait > 0 then line, changed = reline(line, who, now + wait, bid), true end
    elseif bid <= promise then
      code = OUTBID
    else
      code, changed, promise, durable = APPLIED, true, bid, math.max(durable, marks)
      if not mine and flag == 1 and durable == 0 then
        deadline, holder, firm, version, released, author = now + lease, who, 1, bid, 0, who
        if first then line = reline(line, who, 0, 0) end
      elseif not mine then
        deadline, holder, firm = now + PROVISIONAL, who, 0
      end
    end
  elseif kind == UNDO then
    code, changed = APPLIED, true
    frees = mine and (firm == 0 or ballot == 0 and version == bid)
    if wait > 0 then line, first = reline(line, who, now + wait, number) end
  elseif kind == RENEW or kind == RELEASE then
    local holds = kind == RELEASE or mine and firm == 1
    if write == NO_WRITE then
      local undisputed = ballot == 0 or ballot == promise
      if mine and holds and (kind == RENEW and undisputed or kind == RELEASE and durable == 0) then code = APPLIED end
    elseif holds and author == who and durable == 1 and ballot > 0 and ballot == promise and version == wantToken then
      -- A lease that is nearly over here may be over on the majority, which must then decide.
      -- So too for one that is over, since it may have been when the epoch began.
      local ample = mine and firm == 1 and deadline - now > (kind == RELEASE and 0 or math.min(lease / 2, ROUND_TIMEOUT))
      if seq == wantSeq and released == 0 and record ~= '' and ample then
        code, seq, record, released = APPLIED, seq + 1, newRecord, kind == RELEASE and 1 or 0
        if logKeys > 0 then log(logKey, write == DELETE and 0 or logKeys, at) end
      elseif seq == wantSeq + 1 and (kind == RELEASE) == (released == 1) then
        code = REPEATED
      end
    end
    if kind == RENEW and code ~= REFUSED then
      deadline, changed = now + lease, true
    elseif kind == RELEASE and found then
      changed, frees = true, mine and (code ~= REFUSED or firm == 0)
      if frees and write == NO_WRITE then promise = promise + 1 end -- so that no late ACCEPT brings it back
    end
  elseif kind == PROMISE then
    code = OUTBID
    if bid > promise then code, changed, promise, durable = APPLIED, true, bid, math.max(durable, marks) end
  elseif kind == ACCEPT then -- its log keys are both lanes, and then one for each line
    code = OUTBID
    if bid >= promise then
      if record ~= '' and (newRecord == '' or born ~= number) then log(logKey, 0, at) end
      if logKeys > 2 and (born ~= number or version < wantToken or version == wantToken and seq < wantSeq) then
        log(logKey + 2, logKeys - 2, at)
      end
      code, changed, promise, ballot, durable = APPLIED, true, bid, bid, math.max(durable, marks)
      version, seq, record, born, released, author = wantToken, wantSeq, newRecord, number, flag, who
      if lease >= 0 then deadline, holder, firm, frees = now + lease, who, 1, lease == 0 end
      if first then line, first = reline(line, who, 0, 0) end
    end
  elseif kind == FORGET then
    code = APPLIED
    if ballot == bid and promise == bid and record == '' and not live then durable, changed = 0, true end
  elseif kind == ERA then
    code = APPLIED
    local era, began, pardoned, started = read(STANDING, extra)
    if bid > era or bid == era and flag == 1 and pardoned ~= epoch then
      if flag == 1 then began, pardoned = now, epoch end
      extra, metaChanged = pack(STANDING, bid, began, pardoned, started), true
    end
  else -- tidy
    changed = found and not live
  end

  if frees then
    deadline, holder = 0, ''
    if ballot == 0 then version, author = 0, '' end
  end
  local entry = found
  if changed then
    if now < deadline or durable == 1 or line ~= '' or kind == PROMISE then
      entry = pack(STORED, deadline, version, seq, #holder, holder, #record, record, #line, line,
        promise, ballot, born, firm, durable, released, #author, author)
      sets = sets or {}
      sets[setCount + 1], sets[setCount + 2], setCount = names[i], entry, setCount + 2
    elseif found or kind == ACCEPT then
      deletes, entry = deletes or {}, false
      deletes[#deletes + 1] = names[i]
      if promise > lastToken then lastToken, metaChanged = promise, true end
    end
  end

  if kind then
    at, logKey = at + logSize, logKey + logKeys
    if notify == 1 and code == APPLIED or (frees or kind == RELEASE) and intact and first and first ~= who and now >= deadline then
      hints, first = hints or {}, first or ''
      hints[#hints + 1] = pack('<I4c0I4c0', #names[i], names[i], #first, first)
    end
    if kind == TAKE then entry = code == UNWRITABLE and cannotGrant or found end
    if code ~= APPLIED or entry and kind ~= ACCEPT then
      answers, entry = answers or {}, entry or ''
      answers[#answers + 1] = pack(ANSWER, i, code, #entry, entry)
    end
  end
end
