import { randomBytes } from 'node:crypto';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import getPort from 'get-port';
import { expect, onTestFinished, test, vi } from 'vitest';
import { s3Store } from '../infra/clients/s3-store.ts';
import { MissingObject } from '../infra/clients/store.ts';
import { selfSigned } from './support/certificate.ts';
import { asMember, csvOf, expectAccounted, phones, useFanfare } from './support/fanfare.ts';
import { newInstallation, run, serve } from './support/installation.ts';
import { until } from './support/processes.ts';
import {
  kafkaWithSasl,
  postgresWithTls,
  redisWithTls,
  seaweedS3,
  temporalBehindGateway,
} from './support/secure-servers.ts';
import { startGateway } from './support/vendors.ts';

const fanfare = useFanfare({}, { serve: false });

test.each(['FANFARE_PUBLIC_URL', 'FANFARE_ENCRYPTION_KEYS', 'FANFARE_SIGNING_KEYS'])(
  'serve refuses to start without %s',
  async (name) => {
    await expect(run({ ...fanfare.env, [name]: '' }, 'serve')).rejects.toThrow(`${name}: is required`);
  },
);

test('it is set up and sends with S3, and with TLS and a login at every server; then its keys rotate', async () => {
  const dir = await mkdtemp(join(tmpdir(), 'fanfare-production-'));
  onTestFinished(() => rm(dir, { recursive: true }));
  const tls = { ...selfSigned(), certPath: join(dir, 'cert.pem'), keyPath: join(dir, 'key.pem') };
  await Promise.all([writeFile(tls.certPath, tls.cert), writeFile(tls.keyPath, tls.key)]);
  const base = await newInstallation(fanfare);
  const secured = await Promise.all([
    postgresWithTls(fanfare, base.DATABASE_URL, tls),
    redisWithTls(fanfare, tls),
    kafkaWithSasl(dir, tls),
    temporalBehindGateway(fanfare, tls),
    seaweedS3(dir),
  ]);
  const publicPort = String(await getPort());
  const env = Object.assign(base, ...secured, {
    FANFARE_PUBLIC_PORT: publicPort,
    FANFARE_PUBLIC_URL: `http://127.0.0.1:${publicPort}`,
  });

  await expect(run({ ...env, KAFKA_SASL_PASSWORD: 'wrong' }, 'migrate')).rejects.toThrow(/authentication failed/i);
  await run(env, 'migrate');
  const tenant = asMember(env, 'shop', JSON.parse(await run(env, 'bootstrap', '--tenant', 'shop', '--json')).token);
  await expect(run(env, 'bootstrap', '--tenant', 'other')).rejects.toThrow('has its operator already');

  const serving = await serve(env);
  const gateway = await startGateway();
  const audience = phones(25_000);
  const options = {
    csv: csvOf('phone', audience),
    provider: { url: gateway.url },
    template: { text: '{{ unsubscribe_url }}' },
  };
  const { id } = await tenant.deliver(options);
  expect(expectAccounted(audience, await tenant.rows(id), gateway.addresses())).toEqual([]);
  await serving.stop();

  const fresh = randomBytes(32).toString('hex');
  const rotating = { ...env, FANFARE_SIGNING_KEYS: `${fresh},${env.FANFARE_SIGNING_KEYS}` };
  await expect(run({ ...rotating, FANFARE_ENCRYPTION_KEYS: fresh }, 'migrate')).rejects.toThrow('opens the settings');
  await run({ ...rotating, FANFARE_ENCRYPTION_KEYS: `${fresh},${env.FANFARE_ENCRYPTION_KEYS}` }, 'migrate');
  await run({ ...rotating, FANFARE_ENCRYPTION_KEYS: fresh }, 'migrate');
  await serve({ ...rotating, FANFARE_ENCRYPTION_KEYS: fresh }, 'public');
  expect((await fetch(gateway.received[0].text, { method: 'POST' })).status).toBe(200);
  const headers = { authorization: `Bearer ${tenant.token}` };
  expect((await fetch(`${env.FANFARE_PUBLIC_URL}/v1/tasks`, { headers })).status).toBe(404);

  for (const name of ['AWS_ACCESS_KEY_ID', 'AWS_SECRET_ACCESS_KEY']) vi.stubEnv(name, env[name]);
  onTestFinished(vi.unstubAllEnvs);
  const store = s3Store(env);
  const large = randomBytes(12 << 20);
  await store.write('folder/large', ReadableStream.from([large.subarray(0, 100), large.subarray(100)]));
  expect(Buffer.concat(await Array.fromAsync(store.stream('folder/large', 7))).equals(large.subarray(7))).toBe(true);
  expect(await store.list('folder')).toMatchObject([{ key: 'folder/large' }]);
  await store.remove('folder');
  await expect(store.read('folder/large', 0, 1)).rejects.toThrow(MissingObject);
});

test('processes with different roles share the work, and a rolling restart leaves nothing unknown', async () => {
  const { env } = fanfare;
  const roles = ['api,pipeline', 'workflows,pipeline,recorder'];
  const processes = await Promise.all(roles.map((some) => serve(env, some)));
  const tenant = await fanfare.tenant();
  let hurry = false;
  const gateway = await startGateway(() => sleep(hurry ? 0 : 200));
  const audience = phones(100_000);
  const id = await tenant.launch({ csv: csvOf('phone', audience), provider: { url: gateway.url, concurrency: 4 } });

  for (const [index, some] of roles.entries()) {
    const sending = (since) => until('more arrive', () => gateway.received.length > since + 500);
    await sending(gateway.received.length);
    expect(await processes[index].stop()).toBe(0);
    // The other one sends alone.
    await sending(gateway.received.length);
    await serve(env, some);
  }
  expect(gateway.received.length).toBeLessThan(audience.length);
  hurry = true;
  await tenant.closed(id);
  expect(expectAccounted(audience, await tenant.rows(id), gateway.addresses())).toEqual([]);
});
