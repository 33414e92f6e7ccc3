import type { Command } from 'commander';
import type { Applied } from '../schema/operations/configuration.ts';
import { clientEnvironment, connect } from './connection.ts';
import { print, table } from './output.ts';

export function addApply(program: Command): void {
  program
    .command('apply')
    .description('Apply a YAML or JSON file of providers, audiences, templates, rules and other configuration')
    .argument('<file>')
    .option('--dry-run', 'show what would change, and change nothing')
    .option('--prune', 'delete what the file omits')
    .option('--encoding <name>', 'of the audience files that name none')
    .action(async (path: string, { dryRun, prune, encoding }, command: Command) => {
      const env = clientEnvironment();
      const client = connect(env);
      const { readConfiguration } = await import('./configuration-file.ts');
      const configuration = await readConfiguration(path, { client, env, encoding });
      const applied = await client('configuration.apply', { configuration, dryRun, prune });
      print(command, applied, () => describeApplied(applied, dryRun));
    });
}

export function addExport(program: Command): void {
  program
    .command('export')
    .description("Print the tenant's configuration in the form that apply reads")
    .action(async (_options, command: Command) => {
      const [configuration, { stringify }] = await Promise.all([connect()('configuration.export', {}), import('yaml')]);
      print(command, configuration, () => stringify(configuration, { lineWidth: 0 }).trimEnd());
    });
}

export function describeApplied({ changes, approvals }: Applied, dryRun = false): string {
  if (changes.length + approvals.length === 0) return 'Nothing to change.';
  const notes = approvals.flatMap(({ id, kind, name, warnings }) => [
    ...warnings.map((warning) => `Warning about ${name}: ${warning}.`),
    `The ${kind} ${name} waits for approval: fanfare approvals approve ${id}`,
  ]);
  if (dryRun) notes.push('This was a dry run, so nothing has changed.');
  return [changes.length > 0 && table(changes, ['action', 'kind', 'name', 'version']), notes.join('\n')]
    .filter(Boolean)
    .join('\n\n');
}
