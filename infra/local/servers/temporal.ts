import { join } from 'node:path';
import { execa } from 'execa';
import { searchAttributes } from '../../../temporal.config.ts';
import { probePort, type ServerRecipe, type StackPlace } from '../server.ts';

export async function temporal({ dir, tools, ports }: StackPlace): Promise<ServerRecipe> {
  const command = join(tools, 'bin', 'temporal');
  return {
    command,
    args: [
      'server',
      'start-dev',
      '--ip=127.0.0.1',
      `--port=${ports.temporal}`,
      `--ui-port=${ports.temporalUi}`,
      '--db-filename=temporal.db',
      '--sqlite-pragma=journal_mode=WAL',
      '--log-level=warn',
      ...Object.values(searchAttributes).map((name) => `--search-attribute=${name}=Keyword`),
    ],
    cwd: dir,
    async probe() {
      await probePort(ports.temporalUi);
      // The attributes are added after the ports open.
      const query = Object.values(searchAttributes).map((name) => `${name}='probe'`);
      await execa(command, [
        'workflow',
        'count',
        `--address=127.0.0.1:${ports.temporal}`,
        `--query=${query.join(' or ')}`,
      ]);
    },
  };
}
