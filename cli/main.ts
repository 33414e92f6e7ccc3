import { Command } from 'commander';
import manifest from '../package.json' with { type: 'json' };
import { addApply, addExport } from './apply.ts';
import { addExplain } from './explain.ts';
import { addImports } from './imports.ts';
import { addLocalCommands } from './local/commands.ts';
import { printError } from './output.ts';
import { addPlainCommands } from './plain-commands.ts';
import { addReceipts } from './receipts.ts';
import { addSignIn } from './sign-in.ts';
import { addWatch } from './watch.ts';

// The channel to bin/fanfare's stand-in must not keep a finished command alive.
process.channel?.unref();
// A reader such as `head` has seen enough.
process.stdout.on('error', (error: NodeJS.ErrnoException) => process.exit(error.code === 'EPIPE' ? 0 : 1));

const program = new Command('fanfare')
  .description('Send marketing messages to very large audiences: never twice, never silently lost')
  .version(manifest.version)
  .option('--json', 'print JSON instead of tables')
  .configureHelp({ showGlobalOptions: true });

addApply(program);
addExport(program);
addPlainCommands(program);
addWatch(program);
addImports(program);
addReceipts(program);
addExplain(program);
addSignIn(program);
addLocalCommands(program);

try {
  await program.parseAsync();
} catch (error) {
  printError(error);
  process.exit(1);
}
