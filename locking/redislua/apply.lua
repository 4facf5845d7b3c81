-- Carries out the operations of package driver, one for each name.
--
-- A command is packed as COMMAND, followed by logSize bytes of log lines. See
-- begin.lua for the keys and arguments, and finish.lua for the result. A refusal
-- carries the entry. So does an applied Acquire, if the caller cannot infer it.

local COMMAND = '<BBBdddddI4I4I4c0I4c0'
local BEFORE_RECORD = '<dddI4c0I4' -- the start of an ENTRY, whose record most commands replace unread
local ACQUIRE, RENEW, RELEASE = 1, 2, 3 -- and 4, Restore
local NO_WRITE, REPLACE, DELETE = 0, 1, 2
local HEALING_WINDOW = 3000000

-- Returns a line without its lapsed waiters, and the first of the rest. The
-- given holder keeps its place or joins, until deadline; with 0 it leaves.
local function reline(line, now, holder, deadline)
  local WAITER, pack = '<dI4c0', struct.pack -- deadline, holder; a line is a run of these
  local kept, first, from = {}, nil, 1
  while from <= #line do
    local ends, waiter
    ends, waiter, from = struct.unpack(WAITER, line, from)
    if waiter == holder and (now < ends or deadline == 0) then ends, deadline = deadline, 0 end
    if now < ends then
      kept[#kept + 1], first = pack(WAITER, ends, #waiter, waiter), first or waiter
    end
  end
  if deadline > 0 then kept[#kept + 1], first = pack(WAITER, deadline, #holder, holder), first or holder end
  return table.concat(kept), first
end

-- A lease with a deadline up to noticed was released, or ended before the last
-- loss of data, which may have taken its successor. It is over for good.
local healing = noticed > 0 and now < noticed + HEALING_WINDOW
local logKey = 3
local cannotGrant

for i = 1, count do
  -- wantToken is -1 for an Acquire that matches any version.
  local kind, write, notify, lease, wantToken, wantSeq, wait, decided, logKeys, logSize, who, newRecord
  if tidy == 0 then
    kind, write, notify, lease, wantToken, wantSeq, wait, decided, logKeys, logSize, who, newRecord, at = read(COMMAND, input, at)
  end

  local entry = stored[i]
  local intact, deadline, version, seq, holder, size, from, line, first = true, 0, 0, 0, '', 0, 0, '', nil
  if entry then
    intact, deadline, version, seq, holder, size, from = pcall(read, BEFORE_RECORD, entry)
    if intact and (#entry ~= from + size + 3 or read('<I4', entry, from + size) > 0) then -- a line, or damage
      intact, line = pcall(read, '<I4c0', entry, from + size)
      if intact then intact, line, first = pcall(reline, line, now, kind == RELEASE and who, 0) end
    end
  end
  local held = intact and now < deadline
  local exists = held or intact and size > 0
  if not exists then deadline, version, seq, holder = 0, 0, 0, '' end

  local code, detail = REFUSED, nil
  local changed, writes = entry and not exists, false

  if not intact then
    code, changed = DAMAGED, false
  elseif kind == ACQUIRE then
    if evicts then
      code = EVICTING
    elseif healing or decided > 0 and epoch > decided then
      code = RESET
    elseif holder == who and exists then -- a repeat, or a late copy
      if held or seq == 0 and (deadline > noticed or lease == 0) then
        code, detail, deadline, changed = APPLIED, entry, now + lease, true
      end
    elseif not exists and write == DELETE and lease == 0 then
      code, detail = APPLIED, pack(ENTRY, 0, 0, 0, 0, '', 0, '', 0, '')
    elseif held or first and first ~= who or wantToken >= 0 and (version ~= wantToken or seq ~= wantSeq) then
      if wait > 0 then line, changed = reline(line, now, who, now + wait), true end
    else
      if token == 0 then
        token = now > lastToken and now or lastToken + 1
        cannotGrant = reserve(token, verified)
        if not cannotGrant then lastToken, wrote = token, true end
      end
      if cannotGrant then
        code, detail = UNWRITABLE, cannotGrant
      else
        code, changed, writes = APPLIED, true, write ~= NO_WRITE
        deadline, version, seq, holder = now + lease, token, 0, who
        if first then line, first = reline(line, now, who, 0) end
        if not writes and size > 0 then
          detail = pack(ENTRY, deadline, token, 0, 0, '', size, entry:sub(from, from + size - 1), 0, '')
        end
      end
    end
  elseif kind == RENEW or kind == RELEASE then
    if holder == who and (held or kind == RELEASE and exists) then
      if write == NO_WRITE then
        code = APPLIED
        if kind == RELEASE and deadline > 0 then seq = seq + 1 end
      elseif version == wantToken and seq == wantSeq and deadline > noticed then
        code, writes, seq = APPLIED, true, seq + 1
      elseif version == wantToken and seq == wantSeq + 1 then -- a repeat
        code = APPLIED
      end
      if code == APPLIED then deadline, changed = kind == RENEW and now + lease or 0, true end
    elseif kind == RELEASE and not exists and write ~= REPLACE and not healing then
      code = APPLIED
    end
    if kind == RELEASE and entry then changed = true end -- it may have left the line
    if code == REFUSED and healing then code = RESET end
  elseif kind then -- Restore
    if wantToken > lastToken then lastToken, metaChanged = wantToken, true end
    if (version < wantToken or version == wantToken and seq < wantSeq) and (healing or not held) then
      deadline, version, seq, holder, size, changed, writes = 0, wantToken, wantSeq, '', #newRecord, true, true
    end
    if version == wantToken and seq == wantSeq then
      if healing and who ~= '' then deadline, holder, changed = now + lease, who, true end
      if now < deadline or size > 0 then code = APPLIED end
    end
  end

  if writes and logKeys > 0 then
    logs = logs or {}
    logs[logCount + 1], logs[logCount + 2], logs[logCount + 3] = logKey, write == DELETE and 0 or logKeys, at
    logCount = logCount + 3
  end
  if changed then
    local record = writes and newRecord or size > 0 and entry:sub(from, from + size - 1) or ''
    if now < deadline or record ~= '' or line ~= '' then
      entry = pack(ENTRY, deadline, version, seq, #holder, holder, #record, record, #line, line)
      if sets then sets[setCount + 1], sets[setCount + 2] = names[i], entry else sets = {names[i], entry} end
      setCount = setCount + 2
    elseif entry then
      if deletes then deletes[#deletes + 1] = names[i] else deletes = {names[i]} end
      entry = false
    end
  end

  if kind then
    at, logKey = at + logSize, logKey + logKeys
    if notify == 1 and code == APPLIED or kind == RELEASE and intact and first and now >= deadline then
      hints, first = hints or {}, first or ''
      hints[#hints + 1] = pack('<I4c0I4c0', #names[i], names[i], #first, first)
    end
    if code ~= APPLIED or detail then
      answers, detail = answers or {}, detail or code == REFUSED and entry or ''
      answers[#answers + 1] = pack(ANSWER, i, code, #detail, detail)
    end
  end
end
