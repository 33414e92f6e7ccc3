// rclone and pyftpdlib, serving one folder. Each function returns a provider's `receipts.files`.
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { execa } from 'execa';
import getPort from 'get-port';
import { probePort, startServer } from '../../infra/local/server.ts';
import { testPrograms } from './installation.ts';

async function start(dir, name, port, recipe, onFinished) {
  await mkdir(join(dir, 'logs'), { recursive: true });
  onFinished(
    (await startServer(dir, name, { ...recipe, cwd: dir, probe: () => probePort(port), stopSignal: 'SIGKILL' })).stop,
  );
}

export async function startSftp(dir, folder, onFinished) {
  const [programs, port] = [await testPrograms(), await getPort()];
  const keygen = (...args) => execa(join(programs, 'bin', 'ssh-keygen'), args, { cwd: dir });
  for (const name of ['host', 'user']) await keygen('-q', '-t', 'ed25519', '-N', '', '-f', name);
  // OpenSSH's own server lets in only the machine's accounts.
  const args = [
    'serve',
    'sftp',
    folder,
    `--addr=127.0.0.1:${port}`,
    '--key=host',
    '--authorized-keys=user.pub',
    '--dir-cache-time=0',
    '--config=',
  ];
  await start(dir, 'sftp', port, { command: join(programs, 'bin', 'rclone'), args }, onFinished);
  return {
    url: `sftp://shop@127.0.0.1:${port}/`,
    privateKey: await readFile(join(dir, 'user'), 'utf8'),
    hostKey: (await keygen('-l', '-f', 'host')).stdout.split(' ')[1],
  };
}

export async function startFtp(dir, folder, onFinished, tls) {
  const [programs, port] = [await testPrograms(), await getPort()];
  if (tls) await writeFile(join(dir, 'server.pem'), tls.key + tls.cert);
  const secure = tls
    ? ['--tls', '--keyfile', 'server.pem', '--certfile', 'server.pem', '--tls-control-required', '--tls-data-required']
    : [];
  const args = [
    '-m',
    'pyftpdlib',
    '-i',
    '127.0.0.1',
    '-p',
    String(port),
    '-d',
    folder,
    '-u',
    'shop',
    '-P',
    'hunter2',
    ...secure,
  ];
  await start(dir, 'ftp', port, { command: join(programs, 'bin', 'python'), args }, onFinished);
  return {
    url: `${tls ? 'ftps://shop@localhost' : 'ftp://shop@127.0.0.1'}:${port}/`,
    password: 'hunter2',
    ca: tls?.cert,
  };
}
