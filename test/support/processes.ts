import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { parseEnv } from 'node:util';

export const FANFARE = fileURLToPath(new URL('../../bin/fanfare', import.meta.url));

/** Resolves with the first truthy value of `look`. */
export async function until(what, look, withinMs = 60_000, everyMs = 25) {
  const deadline = Date.now() + withinMs;
  for (;;) {
    const value = await look();
    if (value) return value;
    if (Date.now() > deadline) throw new Error(`Gave up waiting until ${what}.`);
    await sleep(everyMs);
  }
}

/** Starts `fanfare` in a process group of its own, so that a kill reaches every role at once. */
function start(args, env) {
  const child = spawn(process.execPath, [FANFARE, ...args], {
    env: { ...process.env, ...env },
    // With the channel, it stops by itself if this process dies.
    stdio: ['ignore', 'pipe', 'pipe', 'ipc'],
    detached: true,
  });
  const running = {
    pid: child.pid,
    output: '',
    exited: once(child, 'exit').then(([code]) => code),
    signal: (name) => process.kill(-child.pid, name),
    isAlive: () => child.exitCode === null && child.signalCode === null,
    async kill() {
      running.signal('SIGKILL');
      await running.exited;
    },
    stop() {
      child.kill('SIGTERM');
      return running.exited;
    },
    async until(what, look) {
      await until(what, () => look() || !running.isAlive(), 300_000);
      if (!running.isAlive()) throw new Error(`fanfare ${args[0]} ended:\n${running.output}`);
    },
  };
  for (const stream of [child.stdout, child.stderr]) {
    stream.on('data', (chunk) => {
      running.output += chunk;
      if (process.env.SHOW_LOGS) process.stderr.write(chunk);
    });
  }
  return running;
}

export async function startDev(dir, args = [], env = {}) {
  const dev = start(['dev', '--dir', dir, ...args], env);
  await dev.until('the stack is ready', () => existsSync(join(dir, 'env')) && dev.output.includes('ready'));
  return Object.assign(dev, { env: parseEnv(readFileSync(join(dir, 'env'), 'utf8')) });
}

export async function startServe(env, args = []) {
  const serve = start(['serve', ...args], env);
  await serve.until('every role runs', () => serve.output.includes('Fanfare is ready'));
  return serve;
}
