import { expect, test } from 'vitest';
import { until } from '../support/processes.ts';
import { fanfare, only, openPromotion, openShop } from './shared.ts';

test('a flush of Redis oversells nothing, and changes no result', async () => {
  const { drawAll, stock } = await openPromotion({ prizes: [{ name: 'mug', stock: 50, odds: 50 }] });
  let isDrawing = true;
  const drawing = drawAll(400).finally(() => {
    isDrawing = false;
  });
  await until('they are drawn', async () => (await fanfare.platform.redis.flushall()) && !isDrawing, 60_000, 100);
  const results = await drawing;
  expect(await stock()).toMatchObject([{ granted: 50 }]);
  await fanfare.platform.redis.flushall();
  expect(await drawAll(400)).toEqual(results);
});

test("a source that keeps failing is an alert for its tenant, and one that has only just failed isn't", async () => {
  const tenant = await fanfare.tenant();
  const eventSources = ['long', 'brief'].map((name) => ({ name, topic: `missing.${tenant.name}.${name}`, fields: {} }));
  await tenant.configure({ eventSources });
  const own =
    'source_id in (select d.id from definitions d join tenants t on t.id = tenant_id where t.name = $1 and d.name = any($2))';
  const failedAgain = () =>
    fanfare.query(`select from source_failures where at > since and ${own}`, tenant.name, ['long', 'brief']);
  await until('both have failed twice', async () => (await failedAgain()).length === 2, 60_000, 200);
  await fanfare.query(`update source_failures set since = since - interval '5 minutes' where ${own}`, tenant.name, [
    'long',
  ]);
  const alert = await until(
    'it is an alert',
    async () => (await tenant.api('alerts.list', {})).find(({ name }) => name === 'events-stuck'),
    60_000,
    200,
  );
  expect(alert).toMatchObject({ platform: false, what: "the event source long can't be read" });
  for (const { name } of eventSources) await tenant.api('eventSources.delete', { name });
});

test('windows, waits and events that are under way outlast a kill and a flush of Redis', async () => {
  const deepest = {
    type: 'priority',
    name: 'deepest',
    from: 'look',
    by: 'event.item',
    order: ['list', 'form'],
    within: '15s',
  };
  const sink = (from, message) => ({
    type: 'sink',
    name: `on_${from}`,
    from,
    message: { data: { item: 'event.item' }, ...message },
  });
  const { play, send, hasTaken, settled, activity } = await openShop(
    [
      ...['look', 'cart', 'order', 'many'].map(only),
      deepest,
      sink('deepest', { scene: 'first' }),
      sink('cart', { scene: 'second', wait: '30s', cancelBy: ['order'] }),
      sink('many', { scene: 'first', wait: '25s' }),
    ],
    { contacts: 3000 },
  );
  await play(
    { type: 'look', user: 'c0', item: 'form' },
    { type: 'cart', user: 'c1', item: 'coat' },
    { type: 'cart', user: 'c2', item: 'hat' },
  );
  const many = Array.from({ length: 2990 }, (_, row) => ({
    id: `m${row}`,
    type: 'many',
    user: `c${row + 10}`,
    item: 'cap',
  }));
  await send(many);
  await fanfare.serve.kill();
  await fanfare.platform.redis.flushall();
  await fanfare.start();
  await send([...many, { type: 'look', user: 'c0', item: 'list' }, { type: 'order', user: 'c2' }]);
  await hasTaken(2995);
  expect(await settled(2993)).toEqual(
    ['first N0 form', ...many.map(({ user }) => `first N${user.slice(1)} cap`), 'second N1 coat'].sort(),
  );
  expect((await activity()).all.came).toBe(2995);
});
