import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { csvOf, expectAccounted, mailboxes, phones, useFanfare } from './support/fanfare.ts';
import { until } from './support/processes.ts';
import { startGateway, startRelay } from './support/vendors.ts';

const fanfare = useFanfare();
const { query } = fanfare;

/** The most that arrived in any 100 ms. */
function peak(requests) {
  const within = (from) =>
    requests.filter(({ at }) => at >= from && at < from + 100).flatMap(({ messages }) => messages).length;
  return Math.max(...requests.map(({ at }) => within(at)));
}

test('killed during sharding and again during sending, it sends nothing twice and accounts for every row', async () => {
  const tenant = await fanfare.tenant();
  const gateway = await startGateway(() => sleep(10));
  const audience = phones(200_000);
  const id = await tenant.launch({ csv: csvOf('phone', audience), provider: { url: gateway.url, concurrency: 4 } });

  const parts = () => query('select watermark, key from parts where task_id = $1 order by 1', id);
  await until('some parts are committed', async () => (await parts()).length >= 3, 60_000, 1);
  await fanfare.serve.kill();
  const committed = await parts();
  expect(await query('select state from tasks where id = $1', id)).toEqual([{ state: 'sharding' }]);
  expect(gateway.received).toEqual([]);
  await fanfare.start();

  await until('a third has arrived', () => gateway.received.length > 60_000);
  await fanfare.serve.kill();
  expect(gateway.received.length).toBeLessThan(audience.length);
  const all = await parts();
  expect(all.slice(0, committed.length), 'the parts from before the kill are kept').toEqual(committed);
  expect(all.at(-1).key, 'the rest come from the second attempt').toMatch(/-2$/);
  const allowed = 4 * 100 + peak(gateway.requests);
  await fanfare.start();

  const task = await tenant.closed(id);
  const unknown = expectAccounted(audience, await tenant.rows(id), gateway.addresses());
  expect(task.state).toBe('completed');
  expect(task.counts).toMatchObject({ sent: audience.length - unknown.length, unknown: unknown.length });
  expect(unknown.length).toBeGreaterThan(0);
  expect(unknown.length).toBeLessThanOrEqual(allowed);
});

test('1,000 recipients split 10/10/80 keep their groups through a kill, and nobody gets two', async () => {
  const tenant = await fanfare.tenant();
  const gateway = await startGateway();
  const audience = phones(1000);
  const variants = Object.entries({ a: 10, b: 10, c: 80 }).map(([name, weight]) => ({
    name,
    weight,
    template: { text: name },
  }));
  const options = (rate) => ({
    csv: csvOf('phone', audience),
    provider: { url: gateway.url, rate },
    send: { variants },
  });
  const id = await tenant.launch(options(400));
  await until('half have arrived', () => gateway.received.length >= 500);
  await fanfare.serve.kill();
  expect(gateway.received.length).toBeLessThan(1000);
  await fanfare.start();
  await tenant.apply(options());
  await tenant.closed(id);
  const rows = await tenant.rows(id);
  expectAccounted(audience, rows, gateway.addresses());
  const got = gateway.received.splice(0);

  // The same rule, undisturbed, says what each group is.
  await tenant.closed((await tenant.api('rules.run', { name: 'sale' }))[0].id);
  const groups = new Map(gateway.received.map(({ to, text }) => [to, text]));
  expect(got.filter(({ to, text }) => groups.get(to) !== text)).toEqual([]);
  expect(rows.filter(({ address, variant }) => groups.get(address) !== variant)).toEqual([]);
  expect(Math.abs(rows.filter(({ variant }) => variant === 'c').length - 800)).toBeLessThan(65);
});

test('killed while paused and again after the resume, it stays paused and then sends each once', async () => {
  const tenant = await fanfare.tenant();
  const relay = await startRelay();
  const audience = mailboxes(500);
  const id = await tenant.launch({
    csv: csvOf('email', audience),
    provider: { url: relay.url, rate: 100, concurrency: 2 },
  });

  await until('some have arrived', () => relay.received.length >= 100);
  await tenant.api('tasks.pause', { id });
  const atPause = relay.received.length;
  await fanfare.serve.kill();
  await fanfare.start();

  // Another task through the same lane shows that the pipeline works while this one stays paused.
  const provider = { url: relay.url, rate: 100, concurrency: 2 };
  await tenant.deliver({ rule: 'other', csv: 'email,name\nother@example.com,O', provider });
  expect((await tenant.api('tasks.get', { id })).state).toBe('paused');
  expect(relay.received.length - 1 - atPause).toBeLessThanOrEqual(2 + 10);

  await tenant.api('tasks.resume', { id });
  await until('more have arrived', () => relay.received.length >= 300);
  await fanfare.serve.kill();
  await fanfare.start();

  const task = await tenant.closed(id);
  const unknown = expectAccounted(audience, await tenant.rows(id), relay.addresses());
  expect(task.counts.sent + task.counts.unknown).toBe(500);
  expect(unknown.length).toBeLessThanOrEqual(2 * (2 + 10));
  expect(task.transitions.map(({ state }) => state).slice(-4)).toEqual(['sending', 'paused', 'sending', 'completed']);
});

test('with a provider that drops repeated ids, a kill leaves nothing unknown', async () => {
  const tenant = await fanfare.tenant();
  const gateway = await startGateway(() => sleep(20));
  const audience = phones(20_000);
  const id = await tenant.launch({
    csv: csvOf('phone', audience),
    provider: { url: gateway.url, concurrency: 2, idempotent: true },
  });
  await until('some have arrived', () => gateway.received.length >= 3000);
  await fanfare.serve.kill();
  await fanfare.start();

  expect((await tenant.closed(id)).counts).toMatchObject({ sent: 20_000, unknown: 0 });
  const kept = new Map(gateway.received.map((message) => [message.id, message.to]));
  expect([...kept.values()].sort()).toEqual(audience);
});

test('SIGTERM drains, and leaves nothing unknown', async () => {
  const tenant = await fanfare.tenant();
  const gateway = await startGateway(() => sleep(50));
  const audience = phones(10_000);
  const id = await tenant.launch({ csv: csvOf('phone', audience), provider: { url: gateway.url, concurrency: 4 } });
  await until('some have arrived', () => gateway.received.length >= 1000);
  expect(await fanfare.serve.stop()).toBe(0);
  expect(gateway.received.length).toBeLessThan(10_000);
  await fanfare.start();

  expect((await tenant.closed(id)).counts).toMatchObject({ sent: 10_000, unknown: 0 });
  expectAccounted(audience, await tenant.rows(id), gateway.addresses());
});
