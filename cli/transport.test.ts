import { once } from 'node:events';
import { createServer } from 'node:http';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { FANFARE } from '../test/support/processes.ts';

async function exportFrom(answer) {
  const server = createServer((_request, response) => answer(response));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close());
  const env = { FANFARE_URL: `http://127.0.0.1:${server.address().port}`, FANFARE_TOKEN: 'token' };
  return execa(FANFARE, ['messages', 'export', '--task', crypto.randomUUID()], { env, reject: false });
}

test('a download that breaks off fails, and says so', async () => {
  const { exitCode, stderr } = await exportFrom((response) => response.write('id\n', () => response.destroy()));
  expect([exitCode, stderr]).toEqual([1, expect.stringContaining('The download broke off')]);
});

test('a redirect is not followed, so the token goes nowhere else', async () => {
  const { exitCode, stderr } = await exportFrom((response) => response.writeHead(302, { location: '/there' }).end());
  expect([exitCode, stderr]).toEqual([1, expect.stringContaining('answered 302')]);
});
