// Divides a provider's rate. Each share that has work fills its own bucket at its guarantee, and what no
// bucket has room for is lent to the others by their guarantees. Nothing is lent ahead, so an owner
// that wakes has its rate from that moment. The provider's own limit is a second bucket, after the claim.
import type { Redis } from 'ioredis';
import { script } from '../../infra/clients/redis.ts';
import type { ProviderSpec } from '../../schema/db/configuration.ts';
import { Refusal } from '../../schema/operations/refusal.ts';
import type { Queued } from './queue.ts';
import { usableRate, WAIT_WITHOUT_REDIS_MS } from './rate-limit.ts';

/** The share of all that comes to a provider as a backup, if it has a reserve. No tenant can have this name. */
const FAILOVER = '(failover)';
const WAIT_MS = { min: 10, max: 100 };

const take = script<[chosen: number, grantedOrWaitMs: number]>(`
  local request = cjson.decode(ARGV[1])
  local time = redis.call('TIME')
  local now = time[1] * 1000 + time[2] / 1000
  local state = cjson.decode(redis.call('GET', KEYS[1]) or '{"shares": {}}')
  local shares, seconds = state.shares, math.max(0, now - (tonumber(state.at) or now)) / 1000
  for _, ask in ipairs(request.asks) do
    local share = shares[ask.share] or {tokens = (ask.guarantee > 0 or request.unpromised > 0) and request.size or 0}
    shares[ask.share], share.guarantee, share.weight, share.asked = share, ask.guarantee, ask.weight, math.floor(now)
  end

  local busy, without = {}, 0
  for _, share in pairs(shares) do
    if now - share.asked < 500 then busy[#busy + 1] = share end
    if share.guarantee == 0 and now - share.asked < 500 then without = without + 1 end
  end
  local function rate_of(share)
    return share.guarantee > 0 and share.guarantee or request.unpromised / math.max(1, without)
  end
  local function size_of(share)
    return request.size + (request.lending and request.rate or rate_of(share)) / 10
  end
  local function pour(share, amount)
    amount = math.max(0, math.min(amount, size_of(share) - share.tokens))
    share.tokens = share.tokens + amount
    return amount
  end

  local spare = request.rate * seconds
  for name, share in pairs(shares) do
    local poured = pour(share, rate_of(share) * seconds)
    if now - share.asked < 500 then spare = spare - poured
    elseif share.tokens >= request.size or now - share.asked > 3600000 then shares[name] = nil end
  end
  for _ = 1, request.lending and #busy or 0 do
    local weight, pot = 0, spare
    for _, share in ipairs(busy) do
      if share.tokens < size_of(share) - 1e-6 then weight = weight + share.weight end
    end
    if pot < 1e-6 or weight == 0 then break end
    for _, share in ipairs(busy) do spare = spare - pour(share, pot * share.weight / weight) end
  end

  -- Direct messages may overdraw, and while more of them wait, so does their tenant's bulk in every process.
  local chosen, most, wait = 0, 0, 1000
  for number, ask in ipairs(request.asks) do
    local share = shares[ask.share]
    local has = share.tokens + (ask.direct and request.size + rate_of(share) / 10 or 0)
    if not ask.direct and now < (share.yields or 0) then has = math.min(has, 0) end
    if has >= ask.least and (chosen == 0 or ask.direct and not request.asks[chosen].direct) then chosen, most = number, has end
    wait = math.min(wait, 1000 * (ask.least - has) / (request.lending and request.rate or math.max(1e-6, rate_of(share))))
  end
  local granted = 0
  if chosen > 0 then
    local ask = request.asks[chosen]
    granted = most >= ask.most and ask.most or math.max(ask.least, most - most % request.size)
    shares[ask.share].tokens = shares[ask.share].tokens - granted
    if ask.direct then shares[ask.share].yields = granted < ask.waiting and math.floor(now) + 250 or 0 end
  end
  state.at = string.format('%.3f', now)
  redis.call('SET', KEYS[1], cjson.encode(state), 'PX', 3600000)
  return {chosen - 1, chosen > 0 and granted or math.ceil(wait)}`);

export interface Ask extends Pick<Queued, 'share' | 'weight' | 'direct'> {
  /** Rows: those that wait, and the most that may be claimed now. */
  waiting: number;
  most: number;
}

/** Grants rows to the first ask whose share has them, or says how long to wait. */
export type Shares = (asks: Ask[]) => Promise<{ chosen: number; rows: number } | { waitMs: number }>;

/** A share without a guarantee borrows like one with the smallest. */
export function shareOf(spec: ProviderSpec, tenant: string, isBackup: boolean): Pick<Queued, 'share' | 'weight'> {
  const guarantees = guaranteesOf(spec);
  const share = isBackup && spec.reserve ? FAILOVER : tenant;
  return { share, weight: guarantees.get(share) ?? (guarantees.size > 0 ? Math.min(...guarantees.values()) : 1) };
}

function guaranteesOf({ guarantees = {}, reserve = 0 }: ProviderSpec): Map<string, number> {
  return new Map(Object.entries({ ...guarantees, [FAILOVER]: reserve }).filter(([, rate]) => rate > 0));
}

function promisedRate(spec: ProviderSpec): number {
  return guaranteesOf(spec)
    .values()
    .reduce((sum, rate) => sum + rate, 0);
}

/** True of a tenant that gets only what others leave. */
export function hasNoShare(spec: ProviderSpec, tenant: string): boolean {
  return !guaranteesOf(spec).has(tenant) && promisedRate(spec) >= (spec.rate ?? Number.POSITIVE_INFINITY);
}

export function checkGuarantees(spec: ProviderSpec): void {
  const promised = Number(promisedRate(spec).toFixed(6));
  if (promised > 0 && !spec.rate)
    throw new Refusal('invalid', 'guarantees and a reserve are parts of a rate, and it has none.');
  if (spec.rate && promised > spec.rate)
    throw new Refusal(
      'invalid',
      `its guarantees and reserve add up to ${promised}, which is more than its rate of ${spec.rate}.`,
    );
}

export function createShares(
  redis: Redis,
  providerId: string,
  spec: ProviderSpec & { rate: number },
  size: number,
): Shares {
  const rate = usableRate(spec.rate);
  const scale = rate / spec.rate;
  const guarantees = guaranteesOf(spec);
  const terms = {
    rate,
    size,
    lending: spec.lending ?? true,
    unpromised: Math.max(0, spec.rate - promisedRate(spec)) * scale,
  };
  return async (given) => {
    const asks = given.map(({ share, weight, direct, waiting, most }) => ({
      share,
      waiting,
      weight,
      direct,
      most,
      least: Math.min(most, size),
      guarantee: (guarantees.get(share) ?? 0) * scale,
    }));
    try {
      const [chosen, answer] = await take(redis, `shares:${providerId}`, JSON.stringify({ ...terms, asks }));
      return chosen >= 0 ? { chosen, rows: answer } : { waitMs: Math.min(WAIT_MS.max, Math.max(WAIT_MS.min, answer)) };
    } catch {
      return { waitMs: WAIT_WITHOUT_REDIS_MS };
    }
  };
}
