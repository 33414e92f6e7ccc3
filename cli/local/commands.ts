// Each of these loads its code only when it runs, so that client commands start quickly.
import type { Command } from 'commander';
import { defaultStackDir } from '../connection.ts';
import { describe, print } from '../output.ts';
import { addCommand } from '../plain-commands.ts';

export function addLocalCommands(program: Command): void {
  program
    .command('demo')
    .description('Run the example from approval to delivery on a scratch stack')
    .action(async () => (await import('./demo.ts')).demo());

  program
    .command('dev')
    .description('Start the local servers and every role')
    .option('--dir <dir>', 'where the stack keeps its data', defaultStackDir())
    .option('--services-only', 'start only the servers, for `fanfare serve` to use')
    .action(async ({ dir, servicesOnly }) => (await import('./dev.ts')).dev(dir, servicesOnly === true));

  program
    .command('serve')
    .description('Run roles against the servers that the environment names')
    .option('--roles <roles>', 'some of api,workflows,pipeline,recorder (default: all)')
    .action(async ({ roles }) => (await import('./serve.ts')).serveUntilStopped(roles));

  addCommand(program, 'audiences check')
    .description('Read a CSV file as Fanfare would, and list its problems; needs no server')
    .argument('<file>')
    .option('--encoding <name>', 'such as windows-1252, utf-16le or gbk', 'utf-8')
    .option('--country <code>', 'of phone numbers that have no country code')
    .action(async (path: string, { encoding, country }, command: Command) => {
      const result = await (await import('./check.ts')).checkFile(path, encoding, country);
      print(command, result, () => describe({ ...result, problems: result.problems.slice(0, 20) }));
    });
}
