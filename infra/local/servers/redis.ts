import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { probePort, type ServerRecipe, type StackPlace } from '../server.ts';
import { writePrivate } from '../state.ts';

export async function redis({ dir, tools, ports, password }: StackPlace): Promise<ServerRecipe> {
  const cwd = join(dir, 'redis');
  await mkdir(cwd, { recursive: true });
  const settings = ['bind 127.0.0.1', `port ${ports.redis}`, `requirepass ${password}`, 'save 300 1'];
  await writePrivate(join(cwd, 'redis.conf'), settings.join('\n'));
  return {
    command: join(tools, 'bin', 'redis-server'),
    args: ['redis.conf'],
    cwd,
    probe: () => probePort(ports.redis),
  };
}
