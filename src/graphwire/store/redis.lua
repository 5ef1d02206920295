-- Each step of the Redis store, run atomically. ARGV: key prefix, format, step, then the step's arguments.
--
--   thread:ID  hash of the thread's record      run:ID     hash of the run's record
--   turns:ID   finished runs, oldest first      log:ID     stream of appends; an entry's id is its last position
--   starts:ID  each turn's index in turns:ID    live:USER  active runs, scored by the end of their lease
--   runs:ID    every run of the thread          user:USER  threads, as "updated id", in text order
--   keys:ID    idempotency key -> run           threads    the same, for all users
--   notes:ID   the open turn's notes            format     the version of this layout
--
-- An absent value travels as the empty string.

local prefix, format = ARGV[1], ARGV[2]
local call = redis.call
local time = call('TIME')
local now = time[1] + time[2] / 1e6
local stamp = string.format('%012d%06d', time[1], time[2])

local function key(kind, id) return prefix .. kind .. ':' .. id end

local function fields(kind, id, ...)
  local values = call('HMGET', key(kind, id), ...)
  for i = 1, #values do values[i] = values[i] or '' end
  return values
end

-- A full server judges a script by its first write, and lets a deletion pass.
local function even_if_full() call('DEL', prefix .. 'nothing') end

local function thread_record(id)
  return fields('thread', id, 'id', 'user', 'title', 'updated', 'turn', 'last', 'ending', 'active')
end

local function unlist(thread)
  local user, updated = unpack(fields('thread', thread, 'user', 'updated'))
  call('ZREM', prefix .. 'threads', updated .. thread)
  call('ZREM', key('user', user), updated .. thread)
  return user, updated
end

local function list(thread, user, updated)
  call('HSET', key('thread', thread), 'id', thread, 'user', user, 'updated', updated)
  call('ZADD', prefix .. 'threads', 0, updated .. thread)
  if user ~= '' then call('ZADD', key('user', user), 0, updated .. thread) end
end

local function relist(thread) local user = unlist(thread); list(thread, user, stamp) end

local function extend(run, user, lease)
  call('HSET', key('run', run), 'expires', now + lease)
  call('ZADD', key('live', user), now + lease, run)
end

local function finish(run, thread, ending)
  local user, turn, continues = unpack(fields('run', run, 'user', 'turn', 'continues'))
  local turns, starts = key('turns', thread), key('starts', thread)
  local start = call('LINDEX', starts, turn - 1)
  if start and continues == '' then
    call('RPOP', turns, call('LLEN', turns) - start)
    call('RPOP', starts, call('LLEN', starts) - turn + 1)
  end
  if not start or continues == '' then call('RPUSH', starts, call('LLEN', turns)) end
  call('RPUSH', turns, run)
  call('HSET', key('run', run), 'ending', ending)
  call('ZREM', key('live', user), run)
  call('HSET', key('thread', thread), 'turn', turn, 'last', run, 'ending', ending, 'active', '')
  relist(thread)
  if ending == 'complete' then call('DEL', key('notes', thread)) end
end

local function append(run, after, last, frames, notes, ending, turn, continues, branch_at, title)
  local thread, length, ended = unpack(fields('run', run, 'thread', 'length', 'ending'))
  if length ~= after or ended ~= '' then
    local entry = call('XRANGE', key('log', run), last, last)[1]
    return entry and entry[2][2] == frames and 1 or 0
  end
  -- The first write, so that a full server refuses the whole step.
  call('XADD', key('log', run), last .. '-0', 'frames', frames)
  call('HSET', key('run', run), 'length', last)
  if turn ~= '' then
    call('HSET', key('run', run), 'turn', turn, 'continues', continues, 'branch_at', branch_at)
    if title ~= '' then call('HSETNX', key('thread', thread), 'title', title) end
    if continues == '' then call('DEL', key('notes', thread)) end
    relist(thread)
  end
  if notes ~= '' then call('RPUSH', key('notes', thread), notes) end
  if ending ~= '' then finish(run, thread, ending) end
  return 1
end

local function page(run, after, size)
  local taken, from = {}, after + 1
  while true do
    local entries = call('XRANGE', key('log', run), from, '+', 'COUNT', 32)
    for _, entry in ipairs(entries) do
      taken[#taken + 1] = entry[2][2]
      size, from = size - #entry[2][2], '(' .. entry[1]
      if size <= 0 then break end
    end
    if size <= 0 or #entries < 32 then return table.concat(taken) end
  end
end

-- Applies `step` to each group of `width` arguments from ARGV[first] on.
local function each(first, width, step)
  local results = {}
  for i = first, #ARGV, width do results[#results + 1] = step(unpack(ARGV, i, i + width - 1)) end
  return results
end

local steps = {}

-- The same rules as `judge` in base.py.
function steps.claim(run, thread, user, lease, idempotency, max_runs, deletes)
  local record = thread_record(thread)
  if record[1] == '' then record[1], record[2] = thread, user end
  local owner, updated, active = record[2], record[4], record[8]
  if active == run then return {'claimed', run, record} end
  if user ~= '' and owner ~= user then return {updated ~= '' and 'foreign' or 'busy', active, record} end
  local same = idempotency ~= '' and call('HGET', key('keys', thread), idempotency)
  if same then return {'joined', same, record} end
  if active ~= '' then return {'busy', active, record} end
  if max_runs ~= '' and call('ZCOUNT', key('live', user), now, '+inf') >= tonumber(max_runs) then
    return {'crowded', '', record}
  end
  if deletes ~= '' then even_if_full() end
  call('SET', prefix .. 'format', format)
  call('HSET', key('thread', thread), 'id', thread, 'user', owner, 'active', run)
  call('HSET', key('run', run), 'thread', thread, 'user', user, 'key', idempotency, 'length', 0)
  call('SADD', key('runs', thread), run)
  if idempotency ~= '' then call('HSET', key('keys', thread), idempotency, run) end
  extend(run, user, lease)
  return {'claimed', run, record}
end

function steps.release(run)
  local thread, user, idempotency, length = unpack(fields('run', run, 'thread', 'user', 'key', 'length'))
  if length ~= '0' then return end
  call('DEL', key('run', run))
  call('ZREM', key('live', user), run)
  call('SREM', key('runs', thread), run)
  call('HDEL', key('keys', thread), idempotency)
  call('HDEL', key('thread', thread), 'active')
  if fields('thread', thread, 'updated')[1] == '' then call('DEL', key('thread', thread)) end
end

function steps.append(_, _, _, _, _, ending)
  -- Without its ending, a run that a full server has cut off would keep its thread from being deleted.
  if #ARGV == 13 and ending == 'error' then even_if_full() end
  return each(4, 10, append)
end

function steps.renew(lease)
  each(5, 1, function(run)
    local thread, user, ending = unpack(fields('run', run, 'thread', 'user', 'ending'))
    if thread ~= '' and ending == '' then extend(run, user, lease) end
  end)
end

function steps.cancel(run)
  if call('EXISTS', key('run', run)) == 1 then call('HSET', key('run', run), 'cancelled', 1) end
end

function steps.halted()
  return each(4, 1, function(run)
    local thread, ending, cancelled = unpack(fields('run', run, 'thread', 'ending', 'cancelled'))
    if thread == '' or ending ~= '' or cancelled ~= '' then return run end
  end)
end

function steps.read(size)
  return each(5, 2, function(run, after) return page(run, after, tonumber(size)) end)
end

-- One JSON reply, since a client parses nested replies slowly and followers ask often.
function steps.runs()
  return cjson.encode(each(4, 1, function(run)
    local record = fields('run', run, 'thread', 'turn', 'continues', 'branch_at', 'length', 'ending', 'expires')
    record[7] = record[1] ~= '' and record[6] == '' and tonumber(record[7]) < now
    return record
  end))
end

steps.thread = thread_record

function steps.turns(thread, first, last)
  local from = call('LINDEX', key('starts', thread), math.max(first - 1, 0))
  if not from or tonumber(last) < math.max(first, 1) then return {} end
  return call('LRANGE', key('turns', thread), from, (call('LINDEX', key('starts', thread), last) or 0) - 1)
end

function steps.notes(thread) return call('LRANGE', key('notes', thread), 0, -1) end

function steps.threads(user, before, limit)
  local index = user == '' and prefix .. 'threads' or key('user', user)
  local records = call('ZREVRANGEBYLEX', index, before == '' and '+' or '(' .. before, '-', 'LIMIT', 0, limit)
  for i, member in ipairs(records) do records[i] = thread_record(member:sub(#stamp + 1)) end
  return records
end

function steps.assign(thread, user)
  local _, updated = unlist(thread)
  list(thread, user, updated == '' and stamp or updated)
end

function steps.delete(thread, holder)
  if fields('thread', thread, 'active')[1] ~= holder then return end
  unlist(thread)
  call('ZREM', key('live', fields('run', holder, 'user')[1]), holder)
  for _, run in ipairs(call('SMEMBERS', key('runs', thread))) do call('UNLINK', key('run', run), key('log', run)) end
  for _, kind in ipairs({'thread', 'turns', 'starts', 'runs', 'keys', 'notes'}) do call('UNLINK', key(kind, thread)) end
end

local found = tonumber(call('GET', prefix .. 'format') or format)
if found > tonumber(format) then return redis.error_reply('FORMAT ' .. found) end
return steps[ARGV[3]](unpack(ARGV, 4, math.min(#ARGV, 10)))
