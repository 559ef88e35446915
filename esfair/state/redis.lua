-- One step on the ledger. ARGV starts with the step's name and the settings that all steps take.
-- Each table is a hash, with a sorted set of its keys by the time of their last write.
local format, accounts, accounts_by_age, orders, orders_by_age = unpack(KEYS)
local step, our_format, order = ARGV[1], ARGV[2], ARGV[5]
local now, expiry = tonumber(ARGV[3]), ARGV[4]
local ACCOUNT, ENTRY, KEY_BYTES = '<ddd', '<dd', 8
local EMPTY = struct.pack(ACCOUNT, 0, 0, 0)
local MOST_EXPIRED = 100 -- in one step, so that a long quiet spell cannot stall the server

local function record()
  local written = redis.call('ZSCORE', orders_by_age, order)
  return written and tonumber(written) > tonumber(expiry) and redis.call('HGET', orders, order) or ''
end

local function trim(hash, by_age, most, expired)
  local excess = math.max(redis.call('ZCARD', by_age) - tonumber(most), expired)
  if excess > 0 then
    for _, key in ipairs(redis.call('ZRANGE', by_age, 0, excess - 1)) do
      redis.call('HDEL', hash, key)
    end
    redis.call('ZREMRANGEBYRANK', by_age, 0, excess - 1)
  end
end

local function read(keys)
  local found = {}
  for at = 1, #keys, KEY_BYTES do
    found[#found + 1] = redis.call('HGET', accounts, keys:sub(at, at + KEY_BYTES - 1)) or EMPTY
  end
  return {record(), table.concat(found)}
end

local function write(expected, replacement, entries, half_life, most_accounts, most_orders)
  local met = ''
  if order ~= '' then
    met = record()
    if met ~= expected then return {met} end
    redis.call('ZADD', orders_by_age, ARGV[3], order)
    redis.call('HSET', orders, order, replacement)
    local expired = redis.call('ZCOUNT', orders_by_age, '-inf', expiry)
    trim(orders, orders_by_age, most_orders, math.min(expired, MOST_EXPIRED))
  end
  for at = 1, #entries, KEY_BYTES + struct.size(ENTRY) do
    local key = entries:sub(at, at + KEY_BYTES - 1)
    local received, earned = struct.unpack(ENTRY, entries, at + KEY_BYTES)
    local held = redis.call('HGET', accounts, key) or EMPTY
    local attention, relevance, charged_at = struct.unpack(ACCOUNT, held)
    local left = 0.5 ^ (math.max(now - charged_at, 0) / tonumber(half_life))
    redis.call('ZADD', accounts_by_age, ARGV[3], key)
    redis.call('HSET', accounts, key, struct.pack(
      ACCOUNT, attention * left + received, relevance * left + earned, math.max(now, charged_at)))
  end
  trim(accounts, accounts_by_age, most_accounts, 0)
  return {met}
end

-- Every command that the steps use, to no lasting effect: a replica, a full server or an access
-- rule refuses only what is tried, and a step that stops halfway is not undone.
local function rehearse()
  redis.call('SET', format, our_format, 'XX')
  for hash, by_age in pairs({[accounts] = accounts_by_age, [orders] = orders_by_age}) do
    redis.call('HGET', hash, '')
    redis.call('HDEL', hash, '')
    redis.call('HSET', hash, '', '')
    redis.call('HDEL', hash, '')
    redis.call('ZADD', by_age, 'XX', 0, '')
    redis.call('ZSCORE', by_age, '')
    redis.call('ZCARD', by_age)
    redis.call('ZCOUNT', by_age, 1, 0)
    redis.call('ZRANGE', by_age, 1, 0)
    redis.call('ZREMRANGEBYRANK', by_age, 1, 0)
  end
  return {}
end

local found_format = redis.call('GET', format)
if found_format and found_format ~= our_format then return found_format end
if step == 'read' then return read(ARGV[6]) end
if step == 'rehearse' then return rehearse() end
if not found_format then redis.call('SET', format, our_format) end
return write(unpack(ARGV, 6))
