import { createHash } from 'node:crypto';
import { Redis } from 'ioredis';
import type { Logger } from 'pino';
import type { Settings } from '../settings.ts';
import { tlsFiles } from './tls.ts';

export function connectRedis(settings: Settings, log: Logger): Redis {
  const tls = tlsFiles(settings, 'REDIS');
  const redis = new Redis(settings.REDIS_URL, {
    ...(tls && { tls }),
    lazyConnect: true,
    // Callers know what to do when Redis is down, so commands fail soon rather than queue.
    maxRetriesPerRequest: 1,
    commandTimeout: 5000,
    retryStrategy: () => 500,
  });
  redis.on('error', (err) => log.warn({ err }, 'Redis is unreachable'));
  return redis;
}

export function script<Reply>(
  lua: string,
): (redis: Redis, key: string, ...args: (string | number)[]) => Promise<Reply> {
  const digest = createHash('sha1').update(lua).digest('hex');
  return (redis, key, ...args) =>
    redis.evalsha(digest, 1, key, ...args).catch((error: Error) => {
      if (!error.message.startsWith('NOSCRIPT')) throw error;
      return redis.eval(lua, 1, key, ...args);
    }) as Promise<Reply>;
}
