import type { Redis } from 'ioredis';
import { RateLimiterRedis, RateLimiterRes } from 'rate-limiter-flexible';
import { Refusal } from '../../schema/operations/refusal.ts';

export interface Allowance {
  keyPrefix: string;
  points: number;
  /** In seconds, from the first point. */
  duration: number;
  /** What a refusal starts with. */
  message: string;
}

/** Takes points, or refuses. Returns a function that gives them back. Without Redis nothing is allowed. */
export async function spend(
  redis: Redis,
  { message, ...allowance }: Allowance,
  key: string,
  points = 1,
): Promise<() => Promise<unknown>> {
  const limiter = new RateLimiterRedis({ storeClient: redis, ...allowance });
  try {
    await limiter.consume(key, points);
  } catch (error) {
    if (!(error instanceof RateLimiterRes)) throw error;
    throw new Refusal('too-many', `${message} Try again in ${Math.ceil(error.msBeforeNext / 60_000)} minutes.`, {
      retryAfter: Math.ceil(error.msBeforeNext / 1000),
    });
  }
  return () => limiter.reward(key, points);
}
