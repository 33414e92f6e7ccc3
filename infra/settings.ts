import { availableParallelism } from 'node:os';
import { z } from 'zod';
import { duration, toMilliseconds } from '../schema/duration.ts';
import { LANE_PARTITIONS } from '../schema/kafka/topics.ts';
import { check } from '../schema/operations/refusal.ts';

const count = z.coerce.number().int().min(1);
const port = count.max(65_535);
const milliseconds = duration.transform(toMilliseconds);
const commaSeparated = z.string().transform((text) => text.split(',').map((item) => item.trim()));
const keys = commaSeparated.pipe(z.array(z.string().min(32, 'each key must have at least 32 characters')));

// One core is left to the other roles.
const defaultPipelines = Math.min(LANE_PARTITIONS, Math.max(1, availableParallelism() - 1));

const environment = z.object({
  DATABASE_URL: z.string(),
  REDIS_URL: z.string(),
  KAFKA_BROKERS: commaSeparated,
  TEMPORAL_ADDRESS: z.string(),
  TEMPORAL_NAMESPACE: z.string().default('default'),
  FANFARE_STORE: z.string(),
  FANFARE_PUBLIC_URL: z.url({ protocol: /^https?$/ }).transform((url) => new URL(url).href.replace(/\/+$/, '')),
  FANFARE_ENCRYPTION_KEYS: keys,
  FANFARE_SIGNING_KEYS: keys,
  FANFARE_HOST: z.string().default('127.0.0.1'),
  FANFARE_PORT: port.default(8080),
  FANFARE_HEALTH_PORT: port.optional(),
  FANFARE_PIPELINES: count.default(defaultPipelines),
  FANFARE_DAILY_CAP: count.default(10),
  FANFARE_SHARD_ROWS: count.max(1_000_000).default(100_000),
  FANFARE_RETRY_DELAYS: commaSeparated.pipe(z.array(milliseconds).max(14)).prefault('5s,30s,2m,10m,30m'),
  FANFARE_LEASE: milliseconds.prefault('10s'),
  FANFARE_TURN: milliseconds.prefault('5s'),
  FANFARE_CLAIM_LIFE: milliseconds.prefault('2s'),
  FANFARE_SWEEP_EVERY: milliseconds.prefault('30s'),
  FANFARE_PREPARE_AHEAD: milliseconds.prefault('10m'),
  FANFARE_LANE_IDLE: milliseconds.prefault('5m'),
  FANFARE_REPORT_TIMEOUT: milliseconds.prefault('30s'),
  FANFARE_DRAIN_WITHIN: milliseconds.prefault('60s'),
  FANFARE_LOG_LEVEL: z.enum(['debug', 'info', 'warn', 'error']).default('info'),
  OTEL_EXPORTER_OTLP_ENDPOINT: z.string().optional(),
});

/** Named as in the environment. Durations are in milliseconds. */
export type Settings = z.output<typeof environment>;

export function readSettings(env: NodeJS.ProcessEnv): Settings {
  const set = Object.fromEntries(Object.entries(env).filter(([, value]) => value));
  return check(environment, set, 'settings');
}
