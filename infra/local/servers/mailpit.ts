import { join } from 'node:path';
import { probePort, type ServerRecipe, type StackPlace } from '../server.ts';

export async function mailpit({ dir, tools, ports }: StackPlace): Promise<ServerRecipe> {
  return {
    command: join(tools, 'bin', 'mailpit'),
    args: [
      `--smtp=127.0.0.1:${ports.smtp}`,
      `--listen=127.0.0.1:${ports.mailpitUi}`,
      '--database=mailpit.db',
      '--disable-version-check',
      '--smtp-disable-rdns',
    ],
    cwd: dir,
    probe: () => Promise.all([probePort(ports.smtp), probePort(ports.mailpitUi)]),
  };
}
