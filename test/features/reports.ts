import { text } from 'node:stream/consumers';
import { Webhook } from 'standardwebhooks';
import { describe, expect, test } from 'vitest';
import { approveAll, startChannels } from '../support/channels.ts';
import { csvOf, phone, phones } from '../support/fanfare.ts';
import { until } from '../support/processes.ts';
import { applied, callBack, funnelOf, SECRET } from '../support/receipts.ts';
import { startService } from '../support/vendors.ts';
import { fanfare } from './shared.ts';

async function setUp(fields) {
  const setting = await startChannels(fanfare, { receipts: { secret: SECRET }, ...fields });
  const report = (messages, type) =>
    callBack(
      fanfare.env.FANFARE_URL,
      setting.named('sms'),
      messages.map(({ id }) => ({ id, type })),
    );
  const variants = ['a', 'b'].map((name) => ({ name, template: { text: name } }));
  return { ...setting, report, split: (more) => setting.leg('sms', '', { template: undefined, variants, ...more }) };
}

describe.concurrent('reports', () => {
  test('a funnel adds up by each label and over time, with its cost, and skips are no failures', async () => {
    const rejects = (messages) => ({
      body: { results: messages.map(({ id, to }) => ({ id, status: to === phone(1) ? 'rejected' : 'accepted' })) },
    });
    const { tenant, sms, named, split, launch, report } = await setUp({ price: 0.5, sms: rejects });
    await tenant.api('suppressions.add', { channel: 'sms', addresses: [phone(0)] });
    const { sms: id } = await launch(csvOf('phone', phones(12)), [split()], { campaign: 'winter' });
    await tenant.closed(id);
    const sent = sms.received.filter(({ to }) => to !== phone(1));
    await report(sent.slice(0, 8), 'delivered');
    await report(sent.slice(0, 2), 'clicked');
    const whole = { sent: 10, delivered: 8, opened: 2, clicked: 2, awaited: 2, skipped: 1, failed: 1, cost: 5 };
    await funnelOf(tenant, id, whole);

    const names = {
      task: id,
      rule: 'sale',
      campaign: 'winter',
      scene: null,
      channel: 'sms',
      provider: named('sms'),
      tenant: tenant.name,
    };
    for (const [by, name] of Object.entries(names))
      expect(await tenant.api('reports.funnel', { by })).toMatchObject([{ name, ...whole }]);
    const ofB = sent.filter((message) => message.text === 'b').length;
    expect((await tenant.api('reports.funnel', { by: 'variant' })).find(({ name }) => name === 'sale/b')).toMatchObject(
      { sent: ofB, cost: ofB / 2 },
    );
    expect(await tenant.api('reports.tenants', { provider: named('sms') })).toMatchObject([
      { name: tenant.name, ...whole },
    ]);
    expect(await tenant.api('reports.reasons', {})).toMatchObject([
      { outcome: 'failed', reason: 'rejected', count: 1 },
      { outcome: 'skipped', reason: 'opted-out', count: 1 },
    ]);
    expect(await tenant.api('reports.funnel', { campaign: 'other' })).toEqual([]);

    for (const table of ['task_counts', 'receipt_counts', 'spend'])
      await fanfare.query(`update ${table} set at = '2026-03-01T19:00Z' where task_id = $1`, id);
    const march = { from: '2026-03-02', to: '2026-03-02', every: 'hour' };
    expect(await tenant.api('reports.funnel', march)).toEqual([]);
    expect(await tenant.api('reports.funnel', { ...march, timeZone: 'Asia/Kolkata' })).toMatchObject([
      { period: '2026-03-02T00:00', ...whole, awaited: 0, unconfirmed: 2 },
    ]);
    expect(await text(await tenant.api('reports.export', { task: id }))).toMatch(
      /^rule,period,sent,delivered,.*\nsale,,10,8,/,
    );
    expect((await tenant.cli(['reports', 'funnel', '--task', id])).stdout).toMatch(/sale +10 +8 +2 +2/);
  });

  test('a fraction tests the variants, the rest get the winner, and the results have their intervals', async () => {
    const { tenant, sms, split, launch, report } = await setUp();
    const { sms: id } = await launch(
      csvOf('phone', phones(1000)),
      [split({ winner: { test: 30, after: '1h', by: 'clicked' } })],
      { holdout: 10 },
    );
    const { waiting } = await tenant.task(
      id,
      (task) => task.waiting.for.includes('the end of its test') && task.counts.sent === sms.received.length,
    );
    expect(Date.parse(waiting.for.split(',')[0])).toBeGreaterThan(Date.now() + 3_000_000);
    const tested = Object.groupBy(sms.received, (message) => message.text);
    expect(Math.abs(sms.received.length - 270)).toBeLessThan(70);
    await report([...tested.a.slice(0, 5), ...tested.b.slice(0, 40)], 'clicked');
    await funnelOf(tenant, id, { clicked: 45 });

    for (const table of ['task_counts', 'receipt_counts'])
      await fanfare.query(`update ${table} set at = at - interval '1 hour' where task_id = $1`, id);
    await fanfare.query("update tasks set changed_at = changed_at - interval '1 hour' where id = $1", id);
    await fanfare.query(
      "update batches set waits = '{}', due_at = now() where task_id = $1 and due_at is not null",
      id,
    );
    const { winner, counts } = await tenant.closed(id);
    expect([winner, sms.received.filter((message) => message.text === 'a').length]).toEqual(['b', tested.a.length]);
    expect([new Set(sms.addresses()).size, counts.sent + counts.skipped]).toEqual([counts.sent, 1000]);

    const held = (await tenant.rows(id)).filter(({ reason }) => reason === 'holdout');
    const buyers = [held[0].address, ...sms.addresses().slice(-300)];
    await tenant.api('conversions.add', { conversions: buyers.map((address) => ({ id: address, address, value: 2 })) });
    await funnelOf(tenant, id, { converted: 300, value: 600 });
    const results = await tenant.api('reports.experiment', { rule: 'sale' });
    expect(results.filter(({ measure }) => measure === 'clicked')).toMatchObject([
      { group: 'a', size: tested.a.length, count: 5, verdict: null },
      { group: 'b', size: tested.b.length, count: 40, against: 'a', verdict: 'better' },
    ]);
    expect(results.slice(-2)).toMatchObject([
      { group: '(holdout)', size: held.length, count: 1 },
      { group: '(recipients)', size: counts.sent, count: 300, verdict: 'better' },
    ]);
  });

  test('a conversion goes to the message that was last clicked, or else last sent, within the window, and counts once', async () => {
    const { tenant, sms, leg, launch, report } = await setUp();
    await tenant.api('contacts.upsert', { contacts: [{ id: 'ann', phone: phone(0), email: 'ann@example.com' }] });
    const { sms: first } = await launch(csvOf('phone', phones(3)), [leg('sms', 'Hi')], { attributeWithin: '1h' });
    await tenant.closed(first);
    const { id: second } = await tenant.closed((await tenant.api('rules.run', { name: 'sale' }))[0].id);
    const idsOf = (row) => sms.received.filter(({ to }) => to === phone(row)).map(({ id }) => id);
    await report([{ id: idsOf(0)[0] }], 'clicked');
    await funnelOf(tenant, first, { clicked: 1 });
    await fanfare.query('select ensure_details_partition(current_date - 1)');
    await fanfare.query(
      "update message_details set at = at - interval '2 hours' where task_id = any($1) and address = $2",
      [first, second],
      phone(2),
    );

    const conversions = [
      { id: 'o1', address: 'Ann@example.com', value: 10.5 },
      { id: 'o2', contact: 'ann', value: 1 },
      { id: 'o3', address: phone(1), value: 3 },
      { id: 'o4', address: phone(2), value: 100 },
      { id: 'o5', contact: 'nobody' },
    ];
    for (const _ of [1, 2]) {
      const credits = await tenant.api('conversions.add', { conversions });
      expect(credits.map(({ message, error }) => (error ? 'error' : message))).toEqual([
        idsOf(0)[0],
        idsOf(0)[0],
        idsOf(1)[1],
        null,
        'error',
      ]);
    }
    await applied(fanfare, first);
    await funnelOf(tenant, first, { converted: 1, value: 11.5 });
    await funnelOf(tenant, second, { converted: 1, value: 3 });
  });

  test('explain gives the content, each attempt and receipt, and the node that decided', async () => {
    let requests = 0;
    const { tenant, sms, named, leg, launch, report } = await setUp({
      sms: () => (++requests === 1 ? { status: 503 } : undefined),
    });
    const { sms: id } = await launch(csvOf('phone', phones(1)), [leg('sms', 'Hi {{ name }} {{ unsubscribe_url }}')]);
    await tenant.closed(id);
    await report(sms.received, 'complained');
    await funnelOf(tenant, id, { complained: 1 });
    await tenant.closed((await tenant.api('rules.run', { name: 'sale' }))[0].id);

    expect(await tenant.api('messages.explain', { address: phone(0) })).toMatchObject({
      suppressions: [{ reason: 'complaint' }],
      messages: [
        {
          state: 'skipped',
          node: 'opt-outs',
          content: null,
          history: [{ event: 'skipped: complaint', by: 'the opt-outs node' }],
        },
        {
          state: 'complained',
          content: { text: expect.stringMatching(/^Hi N0 http.*\/u\/test-+$/) },
          history: [
            { event: 'tried: not-taken', detail: 'HTTP 503' },
            { event: 'sent', by: named('sms') },
            { event: 'complained' },
          ],
        },
      ],
    });
    expect((await tenant.cli(['explain', phone(0)])).stdout).toMatch(/the opt-outs node[\s\S]*Hi N0[\s\S]*HTTP 503/);
    expect((await tenant.api('people.export', { person: phone(0) })).receipts).toMatchObject([{ type: 'complained' }]);
    expect((await (await fanfare.tenant()).api('messages.explain', { address: phone(0) })).messages).toEqual([]);
  });

  test('status says what each task waits for, and what to do', async () => {
    const { tenant, named, leg, launch } = await setUp({ rate: 20 });
    const { sms: id } = await launch(csvOf('phone', phones(5000)), [leg('sms', 'Hi')]);
    const { progress, waiting } = await tenant.task(
      id,
      ({ counts, progress }) => counts.sent > 60 && progress.rate > 0,
    );
    expect(waiting.for).toBe(`its turn at ${named('sms')}, which takes 20 a second`);
    expect(Date.parse(progress.expectedEnd) - Date.now()).toBeGreaterThan(60_000);
    await tenant.api('rules.pause', { name: 'sale' });
    expect((await tenant.api('status.get', {})).tasks).toMatchObject([
      { id, progress: { expectedEnd: null }, waiting: { advice: 'fanfare rules resume sale' } },
    ]);
    expect((await tenant.cli(['status'])).stdout).toContain('fanfare rules resume sale');
    await tenant.api('tasks.stop', { id });
  });

  test('webhooks tell of states, outcomes, receipts and opt-outs, signed, and again with the same id after a failure', async () => {
    const { tenant, sms, leg, launch, report } = await setUp();
    const failed = new Set();
    const service = await startService(() => {
      const id = service.requests.at(-1).headers['webhook-id'];
      return failed.has(id) ? undefined : failed.add(id) && { status: 500 };
    });
    const events = ['task', 'outcomes', 'receipts', 'suppressions'];
    await tenant.configure({
      webhooks: [
        { name: 'all', url: service.url, events },
        { name: 'dead', url: 'http://127.0.0.1:9', events: ['outcomes'] },
      ],
    });
    await tenant.closed((await launch(csvOf('phone', phones(2)), [leg('sms', 'Hi')])).sms);
    await report(sms.received.slice(0, 1), 'unsubscribed');

    const verifier = new Webhook((await tenant.api('secret.get', {})).secret);
    const repeated = () =>
      Object.values(Object.groupBy(service.requests, ({ headers }) => headers['webhook-id'])).flatMap(
        (alike) => alike[1] ?? [],
      );
    const told = (type) =>
      repeated()
        .map(({ raw, headers }) => verifier.verify(raw, headers))
        .filter((event) => event.type === type)
        .map(({ data }) => data);
    await until(
      'all have come twice',
      () => events.every((type) => told(type).length > 0) && repeated().length === failed.size,
    );
    expect(told('task').map(({ state }) => state)).toEqual(
      expect.arrayContaining(['scheduled', 'sending', 'completed']),
    );
    expect(
      told('outcomes')
        .flatMap(({ outcomes }) => outcomes.map(({ id }) => id))
        .sort(),
    ).toEqual(sms.received.map(({ id }) => id).sort());
    expect(told('receipts')).toMatchObject([
      { receipts: [{ id: sms.received[0].id, type: 'unsubscribed', source: 'vendor' }] },
    ]);
    expect(told('suppressions')).toMatchObject([
      { addresses: [sms.received[0].to], reason: 'opted-out', lifted: false },
    ]);
    await until('the dead one is given up', async () =>
      (await tenant.api('deadLetters.list', { limit: 1000 })).some(({ cause }) =>
        cause.startsWith('the webhook dead failed 3 times'),
      ),
    );
  });

  test("the forecast repeats each rule's last audience, and flags a provider's limit and a budget", async () => {
    const { tenant, named, leg } = await setUp({ rate: 0.1, price: 1 });
    const audiences = [{ name: 'all', file: await tenant.upload(csvOf('phone', phones(400))) }];
    const hour = (new Date().getUTCHours() + 12) % 24;
    const rules = [
      {
        name: 'daily',
        audience: 'all',
        schedule: { cron: `0 ${hour} * * *`, timeZone: 'UTC' },
        send: [leg('sms', 'Hi')],
      },
    ];
    await approveAll(tenant, await tenant.configure({ audiences, rules, budgets: [{ name: 'all', daily: 399 }] }));
    const coming = await until(
      'it is foreseen',
      () => tenant.api('forecast.get', {}).then((found) => found.length > 0 && found),
      60_000,
      500,
    );
    expect(coming.map((demand) => new Date(demand.hour).getUTCHours())).toEqual(Array(14).fill(hour));
    expect(coming[0]).toMatchObject({
      provider: named('sms'),
      messages: 400,
      cost: 400,
      flags: [
        `at 0.1 a second, ${named('sms')} needs 1.1 hours for all that is due`,
        'it passes the budget all of 399 a day',
      ],
    });

    await tenant.api('plans.skip', {
      id: (await until('it has a plan', async () => (await tenant.api('plans.list', {}))[0])).id,
    });
    const [{ id }] = await tenant.api('rules.run', { name: 'daily' });
    await tenant.task(id, ({ state }) => state === 'sending');
    await tenant.api('tasks.stop', { id });
    await tenant.closed(id);
    await fanfare.query('update tasks set audience = 30 where id = $1', id);
    expect((await tenant.api('forecast.get', {})).map(({ messages }) => messages)).toEqual(Array(13).fill(30));
    await tenant.api('rules.pause', { name: 'daily' });
    expect(await tenant.api('forecast.get', {})).toEqual([]);
  });
});
