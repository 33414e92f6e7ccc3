import { existsSync } from 'node:fs';
import { chown, mkdir, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { execa } from 'execa';
import type { ServerRecipe, StackPlace } from '../server.ts';

const NOBODY = { uid: 65534, gid: 65534 };

export async function postgres({ dir, tools, ports, password }: StackPlace): Promise<ServerRecipe> {
  const data = join(dir, 'postgres');
  const program = (name: string): string => join(tools, 'bin', name);
  // Postgres refuses to run as root, and another user may be barred from the folders above its
  // data. So it is started inside that folder, and names it by a path that skips those above.
  const user = process.getuid?.() === 0 ? NOBODY : undefined;
  const dataOption = ['-D', user ? '/proc/self/cwd' : '.'];

  if (!existsSync(data)) {
    const cwd = `${data}.new`;
    await rm(cwd, { recursive: true, force: true });
    await mkdir(cwd, { mode: 0o700 });
    if (user) await chown(cwd, user.uid, user.gid);
    const auth = ['--username=fanfare', '--auth-host=scram-sha-256', '--auth-local=reject'];
    await execa(program('initdb'), [...dataOption, ...auth, '--encoding=UTF8', '--locale=C'], { cwd, ...user });
    const input = `alter user fanfare password '${password}'\ncreate database fanfare\n`;
    await execa(program('postgres'), ['--single', ...dataOption, 'postgres'], { cwd, input, ...user });
    await rename(cwd, data);
  }

  const settings = {
    port: ports.postgres,
    listen_addresses: '127.0.0.1',
    unix_socket_directories: '',
    max_connections: 200,
    shared_buffers: '512MB',
    max_wal_size: '4GB',
    jit: 'off',
  };
  return {
    command: program('postgres'),
    args: [...dataOption, ...Object.entries(settings).map(([name, value]) => `--${name}=${value}`)],
    cwd: data,
    user,
    stopSignal: 'SIGINT',
    probe: () => execa(program('pg_isready'), ['-h', '127.0.0.1', '-p', String(ports.postgres), '-U', 'fanfare']),
  };
}
