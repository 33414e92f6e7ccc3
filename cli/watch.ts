import type { Command } from 'commander';
import type { Client } from '../schema/operations/client.ts';
import type { TaskInFull } from '../schema/operations/tasks.ts';
import { connect } from './connection.ts';
import { describe, print } from './output.ts';
import { addCommand } from './plain-commands.ts';
import { follow } from './progress.ts';

export function addWatch(program: Command): void {
  addCommand(program, 'tasks watch')
    .description('Draw the progress of a task until it ends')
    .argument('<id>')
    .action(async (id: string, _options, command: Command) => {
      const task = await watchTask(connect(), id);
      print(command, task, () => describe(task));
    });
}

export function watchTask(client: Client, id: string): Promise<TaskInFull> {
  return follow(
    () => client('tasks.get', { id }),
    ({ state, cause, warnings, progress: { rate, expectedEnd }, waiting, counts: { audience, pending } }) => ({
      done: audience - pending,
      total: audience,
      note: `${state}: ${warnings[0] ?? (rate && expectedEnd ? `${rate} a second, until about ${expectedEnd}` : waiting ? `waits for ${waiting.for}` : cause)}`,
    }),
  );
}
