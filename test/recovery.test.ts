import { execa } from 'execa';
import { expect, test } from 'vitest';
import { asMember, csvOf, expectAccounted, inSeconds, outcomes, phone, phones, useFanfare } from './support/fanfare.ts';
import { newInstallation, run, serve } from './support/installation.ts';
import { until } from './support/processes.ts';
import { startGateway } from './support/vendors.ts';

const fanfare = useFanfare({}, { serve: false });

async function install() {
  const env = await newInstallation(fanfare);
  await run(env, 'migrate');
  const { token } = JSON.parse(await run(env, 'bootstrap', '--json'));
  return { env, tenant: asMember(env, 'default', token), gateway: await startGateway() };
}

test('with Postgres older than Temporal, nothing goes twice, doubt is named and opt-outs come back', async () => {
  const { env, tenant, gateway } = await install();
  let serving = await serve(env);
  const provider = { url: gateway.url, rate: 200 };
  const single = (rule, row, fields) => ({ rule, csv: csvOf('phone', [phone(row)]), provider, ...fields });
  const audience = phones(600);
  await tenant.configure({ caps: [{ name: 'weekly', max: 5, per: 'week' }] });
  const future = await tenant.launch(single('future', 1000, { schedule: inSeconds(7200) }));
  const [pending] = (await tenant.apply(single('pending', 1001))).approvals;
  const running = await tenant.launch({ csv: csvOf('phone', audience), provider });
  await tenant.task(running, ({ counts }) => counts.sent > 20);
  const { stdout: backup } = await execa('pg_dump', [env.DATABASE_URL]);

  await tenant.api('suppressions.add', { channel: 'sms', addresses: [phone(5000), phone(5001)] });
  await tenant.api('suppressions.remove', { channel: 'sms', addresses: [phone(5001)] });
  const joinLate = async () => {
    await tenant.configure({ tenants: [{ name: 'late' }] });
    return asMember(env, 'late', (await tenant.api('tenants.invite', { name: 'late', admin: 'admin' })).token);
  };
  await (await joinLate()).api('suppressions.add', { channel: 'sms', addresses: [phone(6000)] });
  await tenant.api('approvals.approve', { id: pending.id });
  await tenant.deliver(single('newer', 1002));
  await tenant.closed(running);
  await until('all has gone out', () => gateway.received.length === 602);
  await expect(run(env, 'recover')).rejects.toThrow('Stop every `fanfare serve` first');
  await serving.stop();

  const restored = { ...env, DATABASE_URL: (await newInstallation(fanfare)).DATABASE_URL };
  await execa('psql', ['--quiet', '--set=ON_ERROR_STOP=1', restored.DATABASE_URL], { input: backup });
  const recovery = await run(restored, 'recover', '--json');
  expect(JSON.parse(recovery)).toMatchObject({ tasksInDoubt: 1, suppressionsReplayed: 2, tenantsMadeAgain: ['late'] });
  serving = await serve(restored);

  expect((await tenant.api('nodes.list', {})).at(-1)).toMatchObject({ name: 'send', mode: 'held' });
  expect(await tenant.api('suppressions.list', {})).toMatchObject([{ address: phone(5000) }]);
  expect(await (await joinLate()).api('suppressions.list', {})).toMatchObject([{ address: phone(6000) }]);
  await tenant.closed(running);
  const unknown = expectAccounted(audience, await tenant.rows(running), gateway.addresses());
  expect(unknown.filter(({ reason }) => reason === 'restored').length).toBeGreaterThan(100);

  await expect(tenant.api('tasks.retry', { id: running })).rejects.toThrow('may have been retried since');
  await tenant.api('nodes.release', { name: 'send' });
  await tenant.api('approvals.approve', { id: pending.id });
  const again = [
    await tenant.launch(single('newer', 1002)),
    (await until('it has a task', async () => (await tenant.api('tasks.list', { rule: 'pending' }))[0])).id,
  ];
  for (const id of again)
    expect(outcomes(await tenant.rows((await tenant.closed(id)).id))).toEqual(['unknown restored']);
  expect((await tenant.api('tasks.get', { id: future })).state).toBe('scheduled');
  expect((await tenant.deliver(single('fresh', 1003))).counts.sent).toBe(1);
  expect(gateway.received.length).toBe(603);
});

test('with Temporal older than Postgres, it goes on where the ledger is', async () => {
  const { env: older, tenant, gateway } = await install();
  const provider = { url: gateway.url, rate: 100 };
  const audience = phones(500);
  let serving = await serve(older);
  const finished = await tenant.launch({
    rule: 'first',
    csv: csvOf('phone', [phone(1000)]),
    provider,
    schedule: inSeconds(3),
  });
  await tenant.task(finished, ({ state }) => state === 'ready');
  await serving.stop();

  // Work goes on in another namespace, so the first stays as a backup of Temporal would.
  const newer = { ...older, TEMPORAL_NAMESPACE: `${older.TEMPORAL_NAMESPACE}-newer` };
  await run(newer, 'migrate');
  serving = await serve(newer);
  await tenant.closed(finished);
  await tenant.launch({
    rule: 'yearly',
    csv: csvOf('phone', phones(1)),
    provider,
    schedule: { cron: '0 9 29 2 *', timeZone: 'UTC' },
  });
  const running = await tenant.launch({ csv: csvOf('phone', audience), provider });
  await tenant.task(running, ({ counts }) => counts.sent > 20);
  await serving.stop();
  const sentBefore = gateway.received.length;

  await run(older, 'recover', '--postgres-is-current');
  await serve(older);
  const schedules = async () =>
    (await execa('temporal', ['schedule', 'list', '--address', older.TEMPORAL_ADDRESS, '-n', older.TEMPORAL_NAMESPACE]))
      .stdout;
  await until('the newer rule has its Schedule', async () => (await schedules()).includes('rule/default/yearly'));
  expect(gateway.received.length).toBe(sentBefore);

  await tenant.api('nodes.release', { name: 'send' });
  expect((await tenant.closed(running)).counts).toMatchObject({ sent: 500, unknown: 0 });
  expect(gateway.addresses().sort()).toEqual([...audience, phone(1000)]);
});
