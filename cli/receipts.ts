import type { Command } from 'commander';
import { operations } from '../schema/operations/index.ts';
import { connect } from './connection.ts';
import { describe, print } from './output.ts';
import { addCommand, addOptions } from './plain-commands.ts';
import { upload } from './upload.ts';

export function addReceipts(program: Command): void {
  const operation = operations['receipts.upload'];
  const command = addCommand(program, 'receipts upload')
    .description(operation.summary)
    .argument('<provider>')
    .argument('<file>', 'or - for standard input');
  addOptions(command, operation);
  command.action(async (provider: string, path: string, options) => {
    const input = { provider, format: /\.eml$/i.test(path) ? 'mail' : 'csv', ...options };
    const send = (content: ReadableStream<Uint8Array>) => connect()('receipts.upload', input, content);
    const taken = await (path === '-' ? send(ReadableStream.from(process.stdin)) : upload(path, send));
    print(command, taken, () => describe(taken));
    if (taken.rejected > 0) process.exitCode = 1;
  });
}
