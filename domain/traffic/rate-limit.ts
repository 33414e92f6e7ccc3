import type { Redis } from 'ioredis';
import { script } from '../../infra/clients/redis.ts';

const BUCKET_SECONDS = 0.05;
const TOKENS_LAPSE_MS = 100;
export const WAIT_WITHOUT_REDIS_MS = 500;

// A bucket starts empty, so losing Redis can't hand out a burst.
const take = script<[granted: number, waitMs: number]>(`
  local per_ms, capacity = tonumber(ARGV[1]), tonumber(ARGV[2])
  local time = redis.call('TIME')
  local now = time[1] * 1000 + time[2] / 1000
  local bucket = redis.call('HMGET', KEYS[1], 'tokens', 'at')
  local tokens = bucket[1] and math.min(capacity, bucket[1] + math.max(0, now - bucket[2]) * per_ms) or 0
  local granted, lacking = 0, 0
  for _, size in ipairs(cjson.decode(ARGV[3])) do
    lacking = size - tokens
    if lacking > 0 then break end
    granted, tokens = granted + size, tokens - size
  end
  redis.call('HSET', KEYS[1], 'tokens', tokens, 'at', string.format('%.3f', now))
  redis.call('PEXPIRE', KEYS[1], 3600000)
  return {granted, math.ceil(math.max(0, lacking) / per_ms)}`);

/** A provider's limit, shared by all processes. Tokens are taken just before requests leave. */
export interface RateLimit {
  /** Requests are kept to half the bucket, so that the flow is even and a late timer loses no tokens. */
  maxRequest: number;
  /** Grants the rows of whole requests, from the first on, and says when the next can go. */
  take(sizes: number[]): Promise<{ granted: number; waitMs: number }>;
}

function capacityAt(rate: number): number {
  return Math.max(1, Math.floor(rate * BUCKET_SECONDS));
}

/** Ten seconds must hold a full bucket too, and the jitter of requests on their way. */
export function usableRate(rate: number): number {
  return (rate * 9.9 - (capacityAt(rate) - 1)) / 10;
}

/** `id` is a provider's or a task's. */
export function createRateLimit(redis: Redis, id: string, rate: number): RateLimit {
  const [capacity, perMs] = [capacityAt(rate), usableRate(rate) / 1000];
  return {
    maxRequest: Math.max(1, Math.floor(capacity / 2)),
    async take(sizes) {
      const asked = performance.now();
      try {
        const [granted, waitMs] = await take(redis, `rate:${id}`, perMs, capacity, JSON.stringify(sizes));
        return performance.now() - asked > TOKENS_LAPSE_MS ? { granted: 0, waitMs: 0 } : { granted, waitMs };
      } catch {
        return { granted: 0, waitMs: WAIT_WITHOUT_REDIS_MS };
      }
    },
  };
}
