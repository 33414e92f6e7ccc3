import type { Redis } from 'ioredis';
import { type Logger, pino } from 'pino';
import { connectKafka, type Kafka } from './clients/kafka.ts';
import { connectOutside, type Outside } from './clients/outside.ts';
import { connectPostgres, type Db, type Postgres } from './clients/postgres.ts';
import { connectRedis } from './clients/redis.ts';
import { folderStore, type Store } from './clients/store.ts';
import { connectTemporal, type Temporal } from './clients/temporal.ts';
import { createKeyring, type Keyring } from './keyring.ts';
import type { Settings } from './settings.ts';
import { createTracing, type Tracing } from './tracing.ts';

/** Far above any query of ours: it only ends the wait on a connection or a process that went silent. */
const QUERY_TIMEOUT_MS = 60_000;

/** The clients that domain code is given. Each connects when it is first used. */
export interface Platform extends Postgres {
  settings: Settings;
  log: Logger;
  /** A small pool with a time-out, so that no report slows sending. */
  reports: Db;
  /** For reading a whole segment, and for work beside a transaction, which must not wait for that one's pool. */
  spare: Postgres;
  /** The only way to reach a URL that a tenant supplies. */
  outside: Outside;
  redis: Redis;
  kafka: Kafka;
  temporal: Temporal;
  store: Store;
  tracing: Tracing;
  secrets: Keyring;
  links: Keyring;
  close(): Promise<void>;
}

export async function openPlatform(settings: Settings, name: string): Promise<Platform> {
  const log = pino({ name, level: settings.FANFARE_LOG_LEVEL, serializers: { err: describeError } }, process.stderr);
  const application_name = `fanfare ${name}`;
  const postgres = connectPostgres(settings.DATABASE_URL, {
    application_name,
    query_timeout: QUERY_TIMEOUT_MS,
    statement_timeout: QUERY_TIMEOUT_MS,
  });
  const reports = connectPostgres(settings.DATABASE_URL, {
    application_name,
    max: 4,
    statement_timeout: settings.FANFARE_REPORT_TIMEOUT,
  });
  const spare = connectPostgres(settings.DATABASE_URL, {
    application_name,
    max: 6,
  });
  const outside = connectOutside(settings.FANFARE_ALLOWED_NETWORKS);
  const redis = connectRedis(settings, log);
  const kafka = connectKafka(settings, log);
  const temporal = connectTemporal(settings, log);
  const tracing = await createTracing(settings);

  return {
    ...postgres,
    settings,
    log,
    reports: reports.db,
    spare,
    outside,
    redis,
    kafka,
    temporal,
    tracing,
    store: settings.FANFARE_STORE.startsWith('s3://')
      ? (await import('./clients/s3-store.ts')).s3Store(settings)
      : folderStore(settings.FANFARE_STORE),
    secrets: createKeyring(settings.FANFARE_ENCRYPTION_KEYS, 'secrets'),
    links: createKeyring(settings.FANFARE_SIGNING_KEYS, 'links'),
    async close() {
      redis.disconnect();
      await Promise.allSettled([
        postgres.pool.end(),
        reports.pool.end(),
        spare.pool.end(),
        outside.close(),
        kafka.close(),
        temporal.close(),
        tracing.close(),
      ]);
    },
  };
}

/** Only the innermost cause: a failed query's wrapper quotes its parameters, addresses among them. */
export function rootCause(error: unknown): Error {
  if (!(error instanceof Error)) return new Error(String(error));
  return error.cause instanceof Error ? rootCause(error.cause) : error;
}

function describeError(error: unknown): { message: string; stack?: string } {
  const { message, stack } = rootCause(error);
  return { message, stack };
}

export async function unreachable({ pool, redis, temporal, kafka }: Platform): Promise<string[]> {
  const checks = {
    Postgres: pool.query('select'),
    Redis: redis.ping(),
    Temporal: temporal.check(),
    Kafka: kafka.check(),
  };
  const problems = Object.entries(checks).map(([name, check]) =>
    check.then(
      () => [],
      () => [`${name} is unreachable`],
    ),
  );
  return (await Promise.all(problems)).flat();
}
