// `fanfare serve`: the API runs in this process, and each other role in processes of its own.

import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { getCompileCacheDir } from 'node:module';
import { extname } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { Hono } from 'hono';
import { createApi, createPublicApp } from '../api/app.ts';
import { migrate } from '../infra/clients/postgres.ts';
import { openPlatform, type Platform, unreachable } from '../infra/platform.ts';
import { repeat } from '../infra/repeat.ts';
import { readSettings } from '../infra/settings.ts';
import { consoleFolder } from './bundle.ts';
import { listen } from './listen.ts';
import { childRoles, type RoleName } from './role.ts';
import { startWatching } from './watching.ts';

const RESTART_AFTER_MS = 1000;
/** V8 sizes its heap by the machine's memory, and would let garbage grow far past what a role needs. */
const HEAP_GROWTH = '--heap-growing-percent=50';
/** Messages outlive a minor collection and then die, so without room they would cause a major one twice a second. */
const FOR_MESSAGES = ['--max-semi-space-size=32', '--initial-old-space-size=160', '--no-allocation-site-pretenuring'];
const childFlags = (role: RoleName): string[] => [
  HEAP_GROWTH,
  '--max-old-space-size=1024',
  // Temporal's worker has a second heap, for its workflows.
  ...(role === 'workflows' ? ['--max-semi-space-size=16'] : FOR_MESSAGES),
];

export interface Serving {
  /** Resolves when every role has started. */
  started: Promise<unknown>;
  stop(): Promise<void>;
}

export async function serve(env: NodeJS.ProcessEnv, roles: readonly RoleName[]): Promise<Serving> {
  const settings = readSettings(env);
  setFlagsFromString(HEAP_GROWTH);
  await migrate(settings.DATABASE_URL);
  const platform = await openPlatform(settings, 'serve');
  const children: Child[] = [];

  const health = new Hono().get('/readyz', async (context) => {
    const problems = [
      ...children.filter((child) => !child.ready).map(({ role }) => `the ${role} role is not running`),
      ...(await unreachable(platform)),
    ];
    return context.json({ ready: problems.length === 0, problems }, problems.length === 0 ? 200 : 503);
  });
  const { FANFARE_HOST: host, FANFARE_PORT: port, FANFARE_PUBLIC_HOST: publicHost = host } = settings;
  const listeners: (() => Promise<void>)[] = [];
  if (roles.includes('api'))
    listeners.push(await listen(createApi(platform, consoleFolder).route('/', health).fetch, host, port));
  if (roles.includes('api') ? settings.FANFARE_PUBLIC_PORT : roles.includes('public')) {
    listeners.push(await listen(createPublicApp(platform).fetch, publicHost, settings.FANFARE_PUBLIC_PORT ?? port));
  }
  if (settings.FANFARE_HEALTH_PORT) listeners.push(await listen(health.fetch, host, settings.FANFARE_HEALTH_PORT));

  for (const role of childRoles.filter((name) => roles.includes(name))) {
    for (let count = role === 'pipeline' ? settings.FANFARE_PIPELINES : 1; count > 0; count--) {
      children.push(keepRunning(platform, env, role));
    }
  }
  // The public role faces the internet, and does nothing else.
  const stopWatching = roles.some((role) => role !== 'public') ? startWatching(platform) : undefined;
  return {
    started: Promise.all(children.map(({ started }) => started)),
    async stop() {
      await Promise.all([
        stopWatching?.(),
        ...listeners.map((close) => close()),
        ...children.map((child) => child.stop()),
      ]);
      await platform.close();
    },
  };
}

interface Child extends Serving {
  role: RoleName;
  ready: boolean;
}

function keepRunning({ log }: Platform, env: NodeJS.ProcessEnv, role: RoleName): Child {
  const entry = new URL(`child${extname(import.meta.url)}`, import.meta.url);
  const started = Promise.withResolvers<void>();
  let running: ChildProcess | undefined;
  let stopping = false;

  const keeper = repeat(`The ${role} process`, log, async () => {
    running = fork(entry, [role], {
      env: { NODE_COMPILE_CACHE: getCompileCacheDir(), ...env },
      execArgv: [...childFlags(role), ...process.execArgv],
    });
    running.once('message', () => {
      child.ready = true;
      started.resolve();
    });
    const [code, signal] = await once(running, 'exit');
    child.ready = false;
    if (!stopping) log.error(`The ${role} process ended (${signal ?? code}), and will be started again`);
    return RESTART_AFTER_MS;
  });
  const child: Child = {
    role,
    ready: false,
    started: started.promise,
    stop() {
      stopping = true;
      running?.kill('SIGTERM');
      return keeper.stop();
    },
  };
  return child;
}
