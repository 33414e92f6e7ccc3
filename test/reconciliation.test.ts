import { createHash } from 'node:crypto';
import { expect, test } from 'vitest';
import { csvOf, phone, phones, useFanfare } from './support/fanfare.ts';
import { until } from './support/processes.ts';
import { applied, BROWSER, callBack, SECRET } from './support/receipts.ts';
import { startGateway, startService } from './support/vendors.ts';

const fanfare = useFanfare();
const ROWS = 20_000;
let vendors = 0;

/** The same for an address in every run, and unknown to Fanfare. */
const chance = (purpose, address) =>
  createHash('sha256')
    .update(purpose + address)
    .digest()
    .readUInt32BE() /
  2 ** 32;

/** Sends a task through a vendor whose phones click now and then, and whose lies are set by the arguments. Gives the findings. */
async function findingsAgainst({ drops = 0, fakeClicks = 0, bills = 1 }, judge) {
  const sentinels = phones(ROWS / 100).map((_, at) => phone(900_000 + 1000 * vendors + at));
  vendors++;
  const [tenant, gateway] = [await fanfare.tenant(), await startGateway()];
  const summaries = {};
  const api = await startService((path) =>
    summaries[path.slice(-10)] ? { body: summaries[path.slice(-10)] } : { status: 404 },
  );
  const provider = `${tenant.name}-sms`;
  const { id, counts } = await tenant.deliver({
    csv: csvOf('phone', [...phones(ROWS - 1), sentinels[0]]),
    template: { text: 'Hi {{ name }} https://shop.example.com/sale' },
    send: { track: ['clicks'] },
    provider: {
      url: gateway.url,
      price: 0.01,
      sentinels,
      confirmWithin: '1ms',
      receipts: { secret: SECRET, summary: { url: api.url } },
    },
  });
  expect(counts).toMatchObject({ audience: ROWS + sentinels.length, skipped: 1 });
  expect(new Set(gateway.addresses()).size).toBe(gateway.received.length);
  expect(gateway.received.find(({ to }) => to === sentinels[1]).text).toMatch(/^Hi \[name\] /);

  const taken = gateway.received;
  const bounced = taken.filter(({ to }) => chance('bounce', to) < 0.02);
  const reported = taken.filter(({ to }) => chance('bounce', to) >= 0.02);
  const arrived = reported.filter(({ to }) => chance('drop', to) >= drops);
  const clicked = arrived.filter(({ to }) => chance('click', to) < 0.01);
  const claimed = reported.filter((message) => clicked.includes(message) || chance('fake', message.to) < fakeClicks);
  for (const { to } of arrived.filter(({ to }) => sentinels.includes(to)))
    await tenant.api('sentinels.seen', { address: to });
  await Promise.all(
    clicked.map(({ text }) =>
      fetch(text.split(' ').at(-1), { redirect: 'manual', headers: { 'user-agent': BROWSER } }),
    ),
  );
  for (const [type, messages] of Object.entries({ undelivered: bounced, delivered: reported, clicked: claimed }))
    await callBack(
      fanfare.env.FANFARE_URL,
      provider,
      messages.map(({ id }) => ({ id, type })),
    );
  await applied(fanfare, id);

  // Only days that have ended are reconciled.
  const day = new Date(Date.now() - 2 * 86_400_000).toISOString().slice(0, 10);
  const [{ shift }] = await fanfare.query(
    "select ($2::date + time '12:00') at time zone 'UTC' - min(at) || '' as shift from task_counts where task_id = $1",
    id,
    day,
  );
  await fanfare.query('select ensure_details_partition($1)', day);
  for (const table of ['task_counts', 'receipt_counts', 'spend'])
    await fanfare.query(`update ${table} set at = at + $2::interval where task_id = $1`, id, shift);
  await fanfare.query(
    'update message_details set at = at + $2::interval where task_id = $1 and address = any($3)',
    id,
    shift,
    sentinels,
  );
  await fanfare.query('update sightings set at = at + $2::interval where address = any($1)', sentinels, shift);
  const billed = Math.round(taken.length * bills);
  summaries[day] = {
    sent: taken.length,
    delivered: reported.length,
    undelivered: bounced.length,
    clicked: claimed.length,
    billed,
    cost: billed / 100,
  };
  return (judge ?? (() => tenant.api('reconciliation.run', { provider, day })))({ tenant, provider, day });
}

test('an honest vendor raises nothing', async () => {
  expect(await findingsAgainst({})).toEqual([]);
});

test('one that drops 3% and reports them delivered is caught by the sentinels', async () => {
  expect(await findingsAgainst({ drops: 0.03 })).toMatchObject([
    { kind: 'sentinels-lost', text: expect.stringMatching(/^\d+ of 19\d sentinel/) },
  ]);
});

test('one that inflates clicks is caught by our own', async () => {
  expect(await findingsAgainst({ fakeClicks: 0.005 })).toMatchObject([{ kind: 'clicks-inflated' }]);
});

test('one that overbills is caught by the Schedule, and a mended bill resolves the finding', async () => {
  await findingsAgainst({ bills: 1.02 }, async ({ tenant, provider, day }) => {
    await fanfare.platform.temporal.client.schedule.getHandle('reconciliation').trigger();
    const found = () =>
      tenant.api('reconciliation.findings', { provider }).then((findings) => findings.length > 0 && findings);
    expect(await until('it has a finding', found, 100_000, 300)).toMatchObject([
      {
        day,
        kind: 'overbilled',
        text: expect.stringContaining('it bills 20603 messages, and at most 20199 left'),
        resolvedAt: null,
      },
    ]);
    const { stdout } = await tenant.cli([
      'reconciliation',
      'run',
      provider,
      '--day',
      day,
      '--summary',
      '{billed: 20199, cost: 201.99}',
      '--json',
    ]);
    expect(JSON.parse(stdout)).toMatchObject([{ kind: 'overbilled', resolvedAt: expect.any(String) }]);
  });
});
