// What each address has been sent lately, in Redis. An address has one history, of ten bytes a
// message: the time, and a number for the task and its labels. Every cap is judged from that, so
// more caps cost no more reads, a new cap knows the past, and a message that comes again finds itself.
// Histories go a generation at a time. A tenant's first are fields of one hash. Once those are as many
// as there are buckets, new ones are spread over the buckets: small hashes, which Redis packs tightly.
import { hash } from 'node:crypto';
import type { Redis } from 'ioredis';
import { script } from '../../infra/clients/redis.ts';
import { addressHash } from '../audiences/addresses.ts';

/** Ten million addresses make 150 to a bucket. */
const BUCKET_BITS = 16;
/** Lua unpacks at most 8,000 values. */
const PER_COMMAND = 2000;
/** Longer than any cap looks back, so the present generation and the one before it are enough. */
const GENERATION_SECONDS = 8 * 86_400;

export type Labels = Record<'channel' | 'brand' | 'scene' | 'campaign', string>;

export interface Limit {
  /** Only messages with these labels count. */
  of: Partial<Labels>;
  max: number;
  since: number;
}

export interface Tally<Own extends Limit = Limit> {
  tenantId: string;
  taskId: string;
  /** Of direct messages, where one task can have an address many times. */
  lines?: number[];
  labels: Labels;
  at: number;
  limits: Own[];
  addresses: string[];
  /** For each of those, the same person's addresses on other channels. */
  others: string[][];
}

const GENERATIONS = `
  local generation = math.floor(redis.call('TIME')[1] / ${GENERATION_SECONDS})
  local current, previous = KEYS[1] .. generation .. ':', KEYS[1] .. (generation - 1) .. ':'`;

const PREAMBLE = `${GENERATIONS}
  local request = cjson.decode(ARGV[1])
  local entry = struct.pack('>I4I6', request.at, request.source)
  local source = string.sub(entry, 5)
  local labelled = string.sub(source, 1, request.lines and 4 or 6)

  -- Each address's history, and the key that has it or is to get it.
  local function read(prefix, list)
    local addresses, histories, keys = list.addresses, {}, {}
    local function look_in(key, first, last)
      for from = first, last, ${PER_COMMAND} do
        local found = redis.call('HMGET', key, unpack(addresses, from, math.min(last, from + ${PER_COMMAND} - 1)))
        for offset = 1, #found do
          local at = from + offset - 1
          if not histories[at] then histories[at], keys[at] = found[offset], key end
        end
      end
    end
    look_in(prefix .. 'first', 1, #addresses)
    if redis.call('EXISTS', prefix .. 'spread') == 1 then
      for at, bucket in ipairs(list.buckets) do look_in(prefix .. bucket, (list.ends[at - 1] or 0) + 1, list.ends[at]) end
    end
    return histories, keys
  end

  -- A direct message's line takes the last two bytes, and an address may come again in one request.
  local lines, latest = request.lines, {}
  local function turn_to(row, address, history)
    entry = string.sub(entry, 1, 8) .. struct.pack('>I2', lines[row + 1] % 65536)
    source = string.sub(entry, 5)
    return latest[address] or history
  end
  local function place_in(history)
    for at = 1, #history, 10 do
      if string.sub(history, at + 4, at + 9) == source then return at end
    end
  end
  local function without_own(history)
    local at = place_in(history)
    return at and string.sub(history, 1, at - 1) .. string.sub(history, at + 10) or history
  end`;

const count = script<number[]>(`${PREAMBLE}
  local limits, expiry = request.limits, (generation + 2) * ${GENERATION_SECONDS}
  local has_past = redis.call('EXISTS', previous .. 'labels') == 1

  local concerns = {}
  local function concerns_of(other)
    local function stored_in(prefix)
      local found = redis.call('HMGET', prefix .. 'labels', other, string.sub(other, 1, 4))
      return found[1] or found[2]
    end
    local stored = stored_in(current) or stored_in(previous)
    local labels, found = cjson.decode(stored or '{}'), {}
    for number, limit in ipairs(limits) do
      found[number] = true
      for label, value in pairs(limit.of) do found[number] = found[number] and labels[label] == value end
    end
    concerns[other] = found
    return found
  end

  -- The number of the limit that is reached, 0 if this message is counted already, or nil.
  local function judge(history)
    local counts, reached = {}, nil
    for at = 1, #history, 10 do
      local time, other = struct.unpack('>I4c6', history, at)
      -- A count that a killed turn left long ago is judged again, and takes today's time.
      if other == source and time > request.at - 60 then return 0 end
      local concerned = other == source and {} or concerns[other] or concerns_of(other)
      for number = 1, #limits do
        if concerned[number] and time >= limits[number].since then
          counts[number] = (counts[number] or 0) + 1
          if counts[number] >= limits[number].max then reached = reached or number end
        end
      end
    end
    return reached
  end

  local changes = {}
  local function put(key, field, value)
    local fields = changes[key] or {}
    local size = #fields
    fields[size + 1], fields[size + 2], changes[key] = field, value, fields
  end
  local function write()
    for key, fields in pairs(request.simulated and {} or changes) do
      for from = 1, #fields, 2 * ${PER_COMMAND} do
        redis.call('HSET', key, unpack(fields, from, math.min(#fields, from + 2 * ${PER_COMMAND} - 1)))
      end
      redis.call('EXPIREAT', key, expiry, 'NX')
    end
    changes = {}
  end

  put(current .. 'labels', labelled, request.labels)
  write()
  local over, barred, rows = {}, {}, request.own.rows
  local recent, keys = read(current, request.own)
  local older = has_past and read(previous, request.own) or {}
  for at, address in ipairs(request.own.addresses) do
    local history = recent[at] or ''
    if lines then history = turn_to(rows[at], address, history) end
    local reached = (history ~= '' or older[at]) and judge((older[at] or '') .. history)
    if not reached then
      if history ~= '' then history = without_own(history) end
      put(keys[at], address, history .. entry)
      if lines then latest[address] = history .. entry end
    elseif reached > 0 then
      barred[rows[at]] = true
      over[#over + 1] = rows[at]
      over[#over + 1] = reached - 1
    end
  end
  write()

  rows, recent, keys = request.others.rows, read(current, request.others)
  for at, address in ipairs(request.others.addresses) do
    local history = recent[at] or ''
    if lines then history = turn_to(rows[at], address, history) end
    if not barred[rows[at]] and not place_in(history) then
      put(keys[at], address, history .. entry)
      if lines then latest[address] = history .. entry end
    end
  end
  write()

  if redis.call('HLEN', current .. 'first') >= ${2 ** BUCKET_BITS} then redis.call('SET', current .. 'spread', 1, 'EXAT', expiry) end
  return over`);

// Another row may have the same other address, so that is refunded only for a row that was counted.
const refund = script<null>(`${PREAMBLE}
  local function take_back(prefix, list, wanted)
    local taken, rows, histories, keys = {}, list.rows, read(prefix, list)
    latest = {}
    for at, address in ipairs(list.addresses) do
      local history = histories[at]
      if lines then history = turn_to(rows[at], address, history) end
      local rest = history and (not wanted or wanted[rows[at]]) and without_own(history)
      if rest and rest ~= history then
        taken[rows[at]], latest[address] = true, rest
        if rest == '' then redis.call('HDEL', keys[at], address) else redis.call('HSET', keys[at], address, rest) end
      end
    end
    return taken
  end
  for _, prefix in ipairs({current, previous}) do
    if redis.call('HEXISTS', prefix .. 'labels', labelled) == 1 then
      take_back(prefix, request.others, take_back(prefix, request.own))
    end
  end`);

const forget = script<null>(`${GENERATIONS}
  for _, prefix in ipairs({current, previous}) do
    for _, place in ipairs({'first', ARGV[1]}) do redis.call('HDEL', prefix .. place, ARGV[2]) end
  end`);

/** Addresses and their rows, bucket by bucket, with where each bucket ends. */
interface List {
  addresses: string[];
  rows: number[];
  buckets: string[];
  ends: number[];
}

const prefixOf = (tenantId: string): string => `cap:${tenantId}:`;
const bucketOf = (address: string): number => addressHash(address) >>> (32 - BUCKET_BITS);
const seconds = (milliseconds: number): number => Math.floor(milliseconds / 1000);

function byBucket(rows: (string | string[])[]): List {
  const entries = rows.flatMap((given, row) =>
    typeof given === 'string' ? { address: given, row } : given.map((address) => ({ address, row })),
  );
  const list: List = { addresses: [], rows: [], buckets: [], ends: [] };
  for (const [bucket, group] of Map.groupBy(entries, ({ address }) => bucketOf(address))) {
    for (const { address, row } of group) {
      list.addresses.push(address);
      list.rows.push(row);
    }
    list.buckets.push(String(bucket));
    list.ends.push(list.rows.length);
  }
  return list;
}

function requestOf({ taskId, lines, labels: given, at, limits, addresses, others }: Tally, simulated = false): string {
  const labels = JSON.stringify(given);
  const source = hash('sha256', taskId + labels, 'buffer');
  return JSON.stringify({
    at: seconds(at),
    source: source.readUIntBE(0, 6),
    lines,
    labels,
    simulated,
    limits: limits.map(({ of, max, since }) => ({ of, max, since: seconds(since) })),
    own: byBucket(addresses),
    others: byBucket(others),
  });
}

/** Counts each message that is within all limits, in one step. Gives the others, by index, with the limit that each met. */
export async function countMessages<Own extends Limit>(
  redis: Redis,
  tally: Tally<Own>,
  simulated: boolean,
): Promise<Map<number, Own>> {
  const flat = await count(redis, prefixOf(tally.tenantId), requestOf(tally, simulated));
  const over = new Map<number, Own>();
  for (let at = 0; at < flat.length; at += 2) over.set(flat[at] as number, tally.limits[flat[at + 1] as number] as Own);
  return over;
}

/** Does nothing for a message that isn't counted. */
export async function refundMessages(redis: Redis, tally: Tally): Promise<void> {
  await refund(redis, prefixOf(tally.tenantId), requestOf(tally));
}

export async function forgetAddress(redis: Redis, tenantId: string, address: string): Promise<void> {
  await forget(redis, prefixOf(tenantId), bucketOf(address), address);
}
