import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import type { Client } from '../schema/operations/client.ts';
import { Refusal } from '../schema/operations/refusal.ts';
import type { TaskInFull } from '../schema/operations/tasks.ts';
import { connect } from './connection.ts';
import { describe, print } from './output.ts';
import { addCommand } from './plain-commands.ts';

const LOOK_EVERY_MS = 250;
const BAR_WIDTH = 30;

export function addWatch(program: Command): void {
  addCommand(program, 'tasks watch')
    .description('Draw the progress of a task until it ends')
    .argument('<id>')
    .action(async (id: string, _options, command: Command) => {
      const task = await watchTask(connect(), id);
      print(command, task, () => describe(task));
    });
}

/** Draws on stderr, and outlasts a restart of the server. */
export async function watchTask(client: Client, id: string): Promise<TaskInFull> {
  let task = await client('tasks.get', { id });
  while (!task.closedAt) {
    draw(progressLine(task));
    await sleep(LOOK_EVERY_MS);
    task = await client('tasks.get', { id }).catch((error: unknown) => {
      if (error instanceof Refusal) throw error;
      return { ...task, cause: 'the server is unreachable' };
    });
  }
  draw('');
  return task;
}

function draw(line: string): void {
  if (process.stderr.isTTY) process.stderr.write(`\r\x1b[K${line.slice(0, process.stderr.columns - 1)}`);
}

function progressLine({ state, cause, warnings, counts: { audience, pending } }: TaskInFull): string {
  const done = audience - pending;
  const bar = '█'.repeat(Math.floor((BAR_WIDTH * done) / (audience || 1))).padEnd(BAR_WIDTH, '░');
  return `${bar} ${done.toLocaleString()}/${audience.toLocaleString()} ${state}: ${warnings[0] ?? cause}`;
}
