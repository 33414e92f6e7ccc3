import { randomUUID } from 'node:crypto';
import * as fc from 'fast-check';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { setHold } from '../domain/chain/holds.ts';
import { Lease } from '../domain/ledger/lease.ts';
import { RowStates } from '../domain/ledger/row-states.ts';
import { Tab } from '../domain/ledger/tab.ts';
import { limitsAt } from '../domain/money/budgets.ts';
import { brake } from '../domain/tasks/brakes.ts';
import { controlTask } from '../domain/tasks/control.ts';
import { csvOf, phones, useFanfare } from './support/fanfare.ts';
import { startServe } from './support/processes.ts';

const fanfare = useFanfare({}, { serve: false });
const { query } = fanfare;
const control = (action) => fanfare.platform.db.transaction((tx) => controlTask(tx, task, action, { cause: 'a test' }));
const row = (index) => ({ index, line: index + 2, address: `a${index}` });
let [task, tenantId, tenantName, providerId] = ['', '', '', ''];

// A real task that is `sending`, with no process but this one to touch its batches.
beforeAll(async () => {
  const serve = await startServe(fanfare.env, ['--roles', 'api,workflows']);
  const tenant = await fanfare.tenant();
  task = await tenant.launch({ csv: csvOf('phone', phones(1)), provider: { url: 'http://127.0.0.1:9' } });
  await tenant.task(task, ({ state }) => state === 'sending');
  [{ id: tenantId, name: tenantName }] = await query('select id, name from tenants where name = $1', tenant.name);
  [{ provider_id: providerId }] = await query('select provider_id from tasks where id = $1', task);
  await serve.stop();
});

afterAll(async () => {
  await query("delete from outcomes where batch_id in (select id from batches where key = 'test')");
  await query("delete from batches where key = 'test'");
  await control('stop');
});

async function newBatch(size) {
  const [{ id }] = await query(
    "insert into batches (tenant_id, task_id, key, start, length, states, due_at, provider_id) values ($1, $2, 'test', 0, 0, $3, now(), $4) returning id",
    randomUUID(),
    task,
    Buffer.alloc(size),
    providerId,
  );
  return {
    id,
    take: () => Lease.take(fanfare.platform, providerId, { batch: id, task, place: 'test@0', traceparent: '' }, {}),
    expire: () => query('update batches set lease_until = now() where id = $1', id),
    stored: async () => new RowStates((await query('select states from batches where id = $1', id))[0].states, {}),
  };
}

test('a batch has one holder at a time, and an earlier holder is fenced off', async () => {
  const batch = await newBatch(2);
  const leases = (await Promise.all([batch.take(), batch.take(), batch.take()])).filter(Boolean);
  expect(leases.length).toBe(1);
  await batch.expire();
  const second = await batch.take();
  expect([await leases[0].claim([row(0)]), leases[0].lost]).toEqual([0, true]);
  expect(await second.claim([row(0)])).toBe(1);
  await Promise.all([leases[0].release(), second.release()]);
});

test('after a crash of Postgres, however long its log took to replay, a holder gets a whole lease to write', async () => {
  const batch = await newBatch(1);
  const holder = await batch.take();
  const [{ since }] = await query('delete from uptime returning since');
  await batch.expire();
  expect(await batch.take()).toBeUndefined();
  await query('insert into uptime values (now())');
  expect(await batch.take()).toBeUndefined();
  await holder.release();
  await query('update uptime set since = $1', since);
});

const hold = (scope, name) => (action) =>
  fanfare.platform.db.transaction((tx) => setHold(tx, { scope, name: name?.() }, action === 'pause'));

// No process but this one runs here, so none of these can depend on Temporal.
test.each([
  ['a pause', control],
  [
    'a pause of its rule',
    (action) =>
      fanfare.platform.db.transaction((tx) => brake(tx, { tenantId, scope: 'rule', name: 'sale' }, action, 'a test')),
  ],
  ['a hold of its tenant', hold('tenant', () => tenantName)],
  ['a hold of its provider', hold('provider', () => `${tenantName}-sms`)],
  ['a hold of the platform', hold('platform')],
])('no claim commits after %s has returned', async (_what, control) => {
  for (let trial = 0; trial < 40; trial++) {
    const batch = await newBatch(1000);
    const lease = await batch.take();
    const claiming = (async () => {
      for (let index = 0; await lease.claim([row(index)]); index++);
    })();
    await control('pause');
    const atPause = await batch.stored();
    await claiming;
    await lease.release();
    expect((await batch.stored()).bytes).toEqual(atPause.bytes);
    await control('resume');
  }
});

test('a holder whose messages were rendered before an amendment can claim none after it', async () => {
  const lease = await (await newBatch(2)).take();
  const amend = (version) => query('update tasks set version_id = $2 where id = $1', task, version);
  const { versionId } = lease.circumstances;
  await amend((await query('select id from versions where id <> $1 limit 1', versionId))[0].id);
  expect(await lease.claim([row(0)])).toBe(0);
  await amend(versionId);
  expect(await lease.claim([row(0)])).toBe(1);
  await lease.release();
});

test('whatever holders do and whenever they are replaced, a row is claimed once and recorded once', async () => {
  const SIZE = 6;
  const step = fc.record({
    act: fc.constantFrom('claim', 'claim', 'settle', 'settle', 'flush', 'replace', 'release'),
    index: fc.nat(SIZE - 1),
    // A holder that was replaced doesn't know it, and goes on.
    holder: fc.nat(1),
  });
  const property = fc.asyncProperty(fc.array(step, { maxLength: 30, size: 'max' }), async (steps) => {
    const batch = await newBatch(SIZE);
    const holders = [await batch.take()];
    const granted = [];
    for (const { act, index, holder } of steps) {
      const lease = holders[holder] ?? holders[0];
      const state = lease.rows.state(index);
      if (act === 'claim' && state === 'open' && (await lease.claim([row(index)]))) granted.push(index);
      if (act === 'settle' && state === 'claimed') lease.settle(row(index), { outcome: 'sent' });
      if (act === 'flush') await new Promise((resolve) => [lease.afterNextWrite(resolve), lease.flush()]);
      if (act !== 'replace' && act !== 'release') continue;
      await (act === 'replace' ? batch.expire() : holders[0].release());
      const next = await batch.take();
      if (!next) break;
      holders.unshift(next);
    }
    for (const lease of holders) await lease.release();

    const stored = await batch.stored();
    const inState = (...states) => [...stored.bytes.keys()].filter((index) => states.includes(stored.state(index)));
    const records = await query('select record from outcomes where batch_id = $1', batch.id);
    const recorded = records.flatMap(({ record }) => JSON.parse(record).settlements.flatMap(({ lines }) => lines));
    expect(granted.sort()).toEqual(inState('claimed', 'sent'));
    expect(recorded.sort()).toEqual(inState('sent').map((index) => index + 2));
  });
  await fc.assert(property, { seed: 2027, numRuns: 100 });
});

test('whatever two holders do, spend is the cost of the rows that may have left, and never passes the budget', async () => {
  const SIZE = 5;
  const priced = (index) => ({ ...row(index), cost: (index + 1) * 1e6 });
  const step = fc.record({
    act: fc.constantFrom('claim', 'claim', 'claim', 'sent', 'failed', 'give back', 'doubt', 'replace'),
    index: fc.nat(SIZE - 1),
    which: fc.nat(1),
  });
  const property = fc.asyncProperty(
    fc.array(step, { maxLength: 25, size: 'max' }),
    fc.nat(25),
    async (steps, daily) => {
      const campaign = randomUUID();
      const at = Date.now();
      const limits = limitsAt([{ name: 'b', campaign, daily, timeZone: 'UTC' }], at);
      const spent = async () =>
        Number((await query('select sum(amount) from spend where campaign = $1', campaign))[0].sum);
      async function take(batch) {
        const lease = await batch.take();
        lease.tab = new Tab(lease.rows, { name: 'sale', campaign }, limits, at);
        for (let index = 0; index < SIZE; index++) lease.rows.doubtIfClaimed(index);
        return lease;
      }
      // Each has a last row that stays open, so that it can be taken again.
      const batches = [await newBatch(SIZE + 1), await newBatch(SIZE + 1)];
      const leases = [await take(batches[0]), await take(batches[1])];
      const replaced = [];
      for (const { act, index, which } of steps) {
        const lease = leases[which];
        const open = [...Array(SIZE).keys()].filter((one) => one >= index && lease.rows.state(one) === 'open');
        if (act === 'claim') await lease.claim(open.map(priced));
        else if (act === 'replace') {
          await batches[which].expire();
          leases[which] = await take(batches[which]);
          replaced.push(lease);
        } else if (lease.rows.state(index) === 'claimed') {
          if (act === 'doubt') lease.rows.doubt(index);
          if (act === 'sent' || act === 'failed') lease.settle(priced(index), { outcome: act });
          else lease.rows.reopen(index);
        }
        expect(await spent()).toBeLessThanOrEqual(daily * 1e6);
      }
      for (const lease of [...leases, ...replaced]) await lease.release();

      let owed = 0;
      for (const stored of await Promise.all(batches.map((batch) => batch.stored())))
        for (let index = 0; index < SIZE; index++) owed += stored.mayHaveLeft(index) ? priced(index).cost : 0;
      expect(await spent()).toBe(owed);
    },
  );
  await fc.assert(property, { seed: 2027, numRuns: 60 });
});
