import { mkdir, rm } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { type LocalServer, type StackPlace, stopLeftover, superviseServer } from './server.ts';
import { kafka } from './servers/kafka.ts';
import { mailpit } from './servers/mailpit.ts';
import { postgres } from './servers/postgres.ts';
import { redis } from './servers/redis.ts';
import { temporal } from './servers/temporal.ts';
import { loadState, type StackState } from './state.ts';
import { installTools, tryLock } from './toolchain.js';

const RECIPES = { kafka, postgres, temporal, redis, mailpit };

export interface Stack {
  state: StackState;
  /** The settings that point Fanfare's processes at these servers. */
  env: Record<string, string>;
  /** Resolves with a description when a server has ended and can't be started again. */
  broken: Promise<string>;
  stop(): Promise<void>;
}

export async function startStack(folder: string): Promise<Stack> {
  const dir = resolve(folder);
  await mkdir(join(dir, 'logs'), { recursive: true, mode: 0o700 });
  const lock = join(dir, 'lock');
  if (!tryLock(lock)) throw new Error(`A local stack is already running in ${dir}.`);
  // Scripts wait for this file, so it is there only while the stack is ready.
  await rm(join(dir, 'env'), { force: true });
  await Promise.all(Object.keys(RECIPES).map((name) => stopLeftover(dir, name)));

  const state = await loadState(dir);
  const place: StackPlace = { ...state, dir, tools: await installTools() };
  const servers: LocalServer[] = [];
  const starts = await Promise.allSettled(
    Object.entries(RECIPES).map(async ([name, recipe]) => {
      servers.push(await superviseServer(dir, name, await recipe(place)));
    }),
  );

  async function stop(): Promise<void> {
    await rm(join(dir, 'env'), { force: true });
    await Promise.all(servers.map((server) => server.stop()));
    await rm(lock, { force: true });
  }

  const failure = starts.find((start) => start.status === 'rejected');
  if (failure) {
    await stop();
    throw failure.reason;
  }
  return { state, env: environment(place), broken: Promise.race(servers.map((server) => server.ended)), stop };
}

function environment({ dir, ports, password, encryptionKey, signingKey }: StackPlace): Record<string, string> {
  return {
    FANFARE_URL: `http://127.0.0.1:${ports.api}`,
    FANFARE_PUBLIC_URL: `http://127.0.0.1:${ports.api}`,
    FANFARE_PORT: String(ports.api),
    FANFARE_STORE: join(dir, 'store'),
    FANFARE_ENCRYPTION_KEYS: encryptionKey,
    FANFARE_SIGNING_KEYS: signingKey,
    DATABASE_URL: `postgres://fanfare:${password}@127.0.0.1:${ports.postgres}/fanfare`,
    REDIS_URL: `redis://:${password}@127.0.0.1:${ports.redis}`,
    KAFKA_BROKERS: `127.0.0.1:${ports.kafka}`,
    TEMPORAL_ADDRESS: `127.0.0.1:${ports.temporal}`,
    TEMPORAL_UI_URL: `http://127.0.0.1:${ports.temporalUi}`,
    MAILPIT_SMTP_URL: `smtp://127.0.0.1:${ports.smtp}`,
    FANFARE_NOTICE_URL: `smtp://127.0.0.1:${ports.smtp}`,
    MAILPIT_URL: `http://127.0.0.1:${ports.mailpitUi}`,
  };
}
