// What each address has been sent lately, in Redis. An address has one history, of ten bytes a
// message: the time, and a number for the task and its labels. Every cap is judged from that, so
// more caps cost no more reads, a new cap knows the past, and a message that comes again finds itself.
// Histories are fields of small hashes, which Redis packs tightly, and go a generation at a time.
import { hash } from 'node:crypto';
import type { Redis } from 'ioredis';
import { script } from '../../infra/clients/redis.ts';
import { addressHash } from '../audiences/addresses.ts';

/** Ten million addresses make 150 to a bucket. */
const BUCKET_BITS = 16;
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

  local function write(key, changes)
    if request.simulated or #changes == 0 then return end
    redis.call('HSET', key, unpack(changes))
    redis.call('EXPIREAT', key, expiry, 'NX')
  end

  write(current .. 'labels', {labelled, request.labels})
  local over, barred = {}, {}
  for _, group in ipairs(request.own) do
    local bucket, addresses, rows = group[1], group[2], group[3]
    local recent = redis.call('HMGET', current .. bucket, unpack(addresses))
    local older = has_past and redis.call('HMGET', previous .. bucket, unpack(addresses)) or {}
    local changes, size = {}, 0
    for at = 1, #addresses do
      local history = recent[at] or ''
      if lines then history = turn_to(rows[at], addresses[at], history) end
      local reached = (history ~= '' or older[at]) and judge((older[at] or '') .. history)
      if not reached then
        if history ~= '' then history = without_own(history) end
        changes[size + 1], changes[size + 2], size = addresses[at], history .. entry, size + 2
        if lines then latest[addresses[at]] = history .. entry end
      elseif reached > 0 then
        barred[rows[at]] = true
        over[#over + 1] = rows[at]
        over[#over + 1] = reached - 1
      end
    end
    write(current .. bucket, changes)
  end

  for _, group in ipairs(request.others) do
    local key, addresses, rows, changes = current .. group[1], group[2], group[3], {}
    for at, history in ipairs(redis.call('HMGET', key, unpack(addresses))) do
      if lines then history = turn_to(rows[at], addresses[at], history) end
      if not barred[rows[at]] and not place_in(history or '') then
        changes[#changes + 1] = addresses[at]
        changes[#changes + 1] = (history or '') .. entry
        if lines then latest[addresses[at]] = changes[#changes] end
      end
    end
    write(key, changes)
  end
  return over`);

// Another row may have the same other address, so that is refunded only for a row that was counted.
const refund = script<null>(`${PREAMBLE}
  local function take_back(prefix, groups, wanted)
    local taken = {}
    latest = {}
    for _, group in ipairs(groups) do
      local key, addresses, rows = prefix .. group[1], group[2], group[3]
      for at, history in ipairs(redis.call('HMGET', key, unpack(addresses))) do
        if lines then history = turn_to(rows[at], addresses[at], history) end
        local rest = history and (not wanted or wanted[rows[at]]) and without_own(history)
        if rest and rest ~= history then
          taken[rows[at]], latest[addresses[at]] = true, rest
          if rest == '' then redis.call('HDEL', key, addresses[at]) else redis.call('HSET', key, addresses[at], rest) end
        end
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
  for _, prefix in ipairs({current, previous}) do redis.call('HDEL', prefix .. ARGV[1], ARGV[2]) end`);

type Group = [bucket: string, addresses: string[], rows: number[]];

const prefixOf = (tenantId: string): string => `cap:${tenantId}:`;
const bucketOf = (address: string): number => addressHash(address) >>> (32 - BUCKET_BITS);
const seconds = (milliseconds: number): number => Math.floor(milliseconds / 1000);

function byBucket(rows: (string | string[])[]): Group[] {
  const groups = new Map<number, Group>();
  function add(address: string, row: number): void {
    const bucket = bucketOf(address);
    const group = groups.get(bucket);
    if (!group) groups.set(bucket, [String(bucket), [address], [row]]);
    group?.[1].push(address);
    group?.[2].push(row);
  }
  for (const [row, given] of rows.entries()) {
    if (typeof given === 'string') add(given, row);
    else for (const address of given) add(address, row);
  }
  return [...groups.values()];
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
