import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, existsSync, openSync } from 'node:fs';
import { readFile, rm, writeFile } from 'node:fs/promises';
import { connect } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import type { StackState } from './state.ts';

const START_WITHIN_MS = 120_000;
const RESTART_TRIES = 10;
const STOP_WITHIN_MS = 30_000;

export interface StackPlace extends StackState {
  dir: string;
  tools: string;
}

/** How to run one server of the local stack. */
export interface ServerRecipe {
  command: string;
  args: string[];
  cwd: string;
  user?: { uid: number; gid: number };
  stopSignal?: NodeJS.Signals;
  /** Rejects until the server can work. */
  probe(): Promise<unknown>;
}

export interface LocalServer {
  /** Resolves with a description when the process ends. */
  ended: Promise<string>;
  stop(): Promise<void>;
}

/** Starts the server again whenever it ends, so its `ended` resolves only if that fails. */
export async function superviseServer(dir: string, name: string, recipe: ServerRecipe): Promise<LocalServer> {
  let server = await startServer(dir, name, recipe);
  let stopping = false;

  async function supervise(): Promise<string> {
    for (let failures = 0; ; ) {
      const ending = await server.ended;
      if (stopping) return ending;
      if (failures === 0) console.error(`${ending}. Starting it again.`);
      try {
        server = await startServer(dir, name, recipe);
        failures = 0;
        if (stopping) await server.stop();
      } catch (error) {
        // A killed Postgres's children take a moment to leave, and it refuses to start until they have.
        if (++failures === RESTART_TRIES) return (error as Error).message;
        await sleep(1000);
      }
    }
  }

  const ended = supervise();
  return {
    ended,
    async stop() {
      stopping = true;
      await Promise.all([server.stop(), ended]);
    },
  };
}

export async function startServer(dir: string, name: string, recipe: ServerRecipe): Promise<LocalServer> {
  const logPath = join(dir, 'logs', `${name}.log`);
  const pidPath = join(dir, `${name}.pid`);
  const log = openSync(logPath, 'a');
  // Detached, so that Ctrl-C reaches Fanfare first and it can drain while the servers still run.
  const child = spawn(recipe.command, recipe.args, {
    cwd: recipe.cwd,
    stdio: ['ignore', log, log],
    detached: true,
    ...recipe.user,
  });
  closeSync(log);
  await once(child, 'spawn');
  const ended = once(child, 'exit').then(([code, signal]) => `${name} ended (${signal ?? code}); see ${logPath}`);
  await writeFile(pidPath, `${child.pid}\n${await startTime(Number(child.pid))}`);

  async function stop(): Promise<void> {
    child.kill(recipe.stopSignal ?? 'SIGTERM');
    const force = setTimeout(() => child.kill('SIGKILL'), STOP_WITHIN_MS);
    await ended;
    clearTimeout(force);
    await rm(pidPath, { force: true });
  }

  const deadline = Date.now() + START_WITHIN_MS;
  for (;;) {
    try {
      await recipe.probe();
      return { ended, stop };
    } catch (cause) {
      if (child.exitCode !== null || child.signalCode !== null || Date.now() > deadline) {
        await stop();
        const tail = (await readFile(logPath, 'utf8')).slice(-1500);
        throw new Error(`${name} did not start. Its log, ${logPath}, ends:\n${tail}`, { cause });
      }
      await sleep(100);
    }
  }
}

/** Ends a server that a killed `fanfare dev` left running. */
export async function stopLeftover(dir: string, name: string): Promise<void> {
  const pidPath = join(dir, `${name}.pid`);
  if (!existsSync(pidPath)) return;
  const [pid, started] = (await readFile(pidPath, 'utf8')).split('\n');
  // The start time tells our server from a stranger that was given its number since.
  const isRunning = async (): Promise<boolean> => Boolean(started) && (await startTime(Number(pid))) === started;
  if (await isRunning()) process.kill(Number(pid), 'SIGINT');
  const deadline = Date.now() + STOP_WITHIN_MS;
  while (await isRunning()) {
    if (Date.now() > deadline) throw new Error(`An earlier ${name} (process ${pid}) will not stop.`);
    await sleep(100);
  }
}

/** Empty for a process that has ended. */
async function startTime(pid: number): Promise<string> {
  const { stdout } = await execa('ps', ['-o', 'state=,lstart=', '-p', String(pid)], { reject: false });
  return !stdout || stdout.startsWith('Z') ? '' : stdout.replace(/^\S+\s+/, '');
}

export async function probePort(port: number): Promise<void> {
  const socket = connect(port, '127.0.0.1');
  await once(socket, 'connect');
  socket.destroy();
}
