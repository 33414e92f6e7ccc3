import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DateTime } from 'luxon';
import { describe, expect, test } from 'vitest';
import { csvOf, inSeconds, outcomes, phone, phones, zoneAt } from '../support/fanfare.ts';
import { until } from '../support/processes.ts';
import { startGateway } from '../support/vendors.ts';
import { fanfare } from './shared.ts';

async function setUp(answer, provider) {
  const [tenant, gateway] = [await fanfare.tenant(), await startGateway(answer)];
  const options = { csv: csvOf('phone', phones(1)), provider: { url: gateway.url, ...provider } };
  const tasksOf = (count, filter) =>
    until(
      `there are ${count} tasks`,
      () => tenant.api('tasks.list', { rule: 'sale', ...filter }).then((found) => found.length === count && found),
      60_000,
      120,
    );
  const coming = (count) =>
    until(
      `${count} plans are coming`,
      () => tenant.api('plans.list', {}).then((found) => found.length === count && found),
      60_000,
      120,
    );
  const notices = async () => (await tenant.api('notices.list', {})).map(({ subject, text }) => `${subject}: ${text}`);

  /** Puts a planned task's clock forward to its time. */
  async function makeDue({ id, plan }) {
    await fanfare.query(
      'with due as (update plans set send_at = now() where id = $2) update tasks set send_at = now() where id = $1',
      id,
      plan,
    );
    const { workflowId } = await tenant.api('tasks.get', { id });
    await fanfare.platform.temporal.client.workflow
      .getHandle(workflowId.replace(/^task(.*)\/sms$/, 'plan$1'))
      .signal('changed')
      .catch(() => {});
  }
  return { tenant, gateway, options, tasksOf, coming, notices, makeDue };
}

describe.concurrent('markets', () => {
  const also = {
    senders: ['nl', 'de'].map((name) => ({ name, channel: 'sms', from: `Shop ${name}` })),
    markets: [
      { name: 'NL', country: 'NL', language: 'nl', senders: { sms: 'nl' }, timeZone: zoneAt(12) },
      { name: 'DE', country: 'DE', language: 'de', senders: { sms: 'de' }, timeZone: zoneAt(14) },
    ],
  };
  const rows = [
    '06 1000 0001,nl',
    '0151 12345678,DE',
    '+31610000001,DE',
    '0610000004,',
    '+33612345678,FR',
    '0151 12345679,DE',
  ];
  const given = {
    also,
    markets: ['NL', 'DE'],
    csv: `phone,market\n${rows.join('\n')}`,
    template: { text: 'Hi', languages: { nl: { text: 'Hoi' }, de: { text: 'Hallo' } } },
  };

  test('each has its task, sender, language and country, and one address in two of them gets one message', async () => {
    const { tenant, gateway, options, tasksOf } = await setUp();
    await tenant.launch({ ...options, ...given });
    const [de, nl] = await Promise.all((await tasksOf(2)).map(({ id }) => tenant.closed(id)));
    expect(gateway.received.map(({ to, from, text }) => `${to} ${from} ${text}`).sort()).toEqual([
      '+31610000001 Shop nl Hoi',
      '+31610000004 Shop nl Hoi',
      '+4915112345678 Shop de Hallo',
      '+4915112345679 Shop de Hallo',
    ]);
    expect(outcomes(await tenant.rows(nl.id))).toEqual(['sent', 'sent', 'skipped other-market']);
    expect(outcomes(await tenant.rows(de.id))).toEqual(['sent', 'skipped duplicate', 'sent']);
    expect(new Set(gateway.received.map(({ id }) => id)).size).toBe(4);
    const { channels } = await tenant.api('rules.simulate', { name: 'sale' });
    expect(channels).toMatchObject(
      [nl, de].map(({ market, counts: { audience, sent } }) => ({ market, counts: { audience, sent } })),
    );
  });

  test("an exclusion holds for numbers that only a market's country makes whole", async () => {
    const { tenant, gateway, options, tasksOf } = await setUp();
    const audiences = [{ name: 'gone', file: await tenant.upload('phone\n+4915112345679\n+31610000004') }];
    await tenant.launch({ ...options, ...given, also: { ...also, audiences }, audience: { exclude: ['gone'] } });
    await Promise.all((await tasksOf(2)).map(({ id }) => tenant.closed(id)));
    expect(gateway.addresses().sort()).toEqual(['+31610000001', '+4915112345678']);
  });

  test("a market's task goes at the rule's time on its own clock", async () => {
    const { tenant, options, tasksOf } = await setUp();
    const markets = [
      { name: 'NL', timeZone: 'Europe/Amsterdam' },
      { name: 'DE', timeZone: 'America/Sao_Paulo' },
    ];
    await tenant.launch({
      ...options,
      ...given,
      also: { markets },
      schedule: { at: '2037-07-05 09:00', timeZone: 'UTC' },
    });
    expect((await tasksOf(2)).map(({ sendAt }) => sendAt)).toEqual([
      '2037-07-05T12:00:00.000Z',
      '2037-07-05T07:00:00.000Z',
    ]);
    await expect(tenant.apply({ ...options, ...given, csv: options.csv })).rejects.toThrow('has no column market');
  });
});

describe.concurrent('local time', () => {
  const csv = `phone,name,time_zone\n${['Asia/Tokyo', 'Mars/Base', ''].map((zone, row) => `${phone(row)},N,${zone}`).join('\n')}`;
  const anyHour = { scene: 'any-hour', also: { scenes: [{ name: 'any-hour', transactional: true }] } };

  test("Tokyo, Mars and no zone all go; the last two by the rule's zone, and the report says so", async () => {
    const { tenant, options } = await setUp();
    const task = await tenant.deliver({
      ...options,
      ...anyHour,
      csv,
      schedule: { ...inSeconds(-60), localTime: true },
    });
    expect(outcomes(await tenant.rows(task.id))).toEqual(['sent', 'sent rule-zone', 'sent rule-zone']);
    expect(task.reasons).toEqual([{ outcome: 'sent', reason: 'rule-zone', count: 2 }]);
  });

  test('each waits for their own clock', async () => {
    const { tenant, gateway, options } = await setUp();
    const schedule = { ...inSeconds(3600), localTime: true };
    const id = await tenant.launch({ ...options, ...anyHour, csv, schedule });
    await tenant.task(id, ({ counts }) => counts.sent === 1);
    const waiting = () =>
      fanfare.query('select from batches where task_id = $1 and due_at = $2', id, `${schedule.at}Z`);
    await until('the others wait', async () => (await waiting()).length === 2);
    expect(gateway.addresses()).toEqual([phone(0)]);
    await tenant.api('tasks.stop', { id });
  });
});

describe.concurrent('plans', () => {
  const daily = (hour, timeZone) => ({ cron: `0 ${hour} * * *`, timeZone });

  test("once today's plan has gone, an edited time sends nothing more today, unless the approver confirms it", async () => {
    const { tenant, options, tasksOf, makeDue } = await setUp();
    const zone = zoneAt(6);
    const today = DateTime.now().setZone(zone).toISODate();
    await tenant.launch({ ...options, schedule: daily(9, zone) });
    const [, first] = await tasksOf(2);
    await makeDue(first);
    await tenant.closed(first.id);

    async function edit(hour, ...flags) {
      const [{ id, version }] = (await tenant.apply({ ...options, schedule: daily(hour, zone) })).approvals;
      const { warnings } = await tenant.api('approvals.get', { id });
      expect((await tenant.cli(['approvals', 'approve', id, ...flags])).exitCode).toBe(0);
      const planned = await until(
        'it has plans',
        async () => (await tenant.api('plans.list', {})).find((plan) => plan.version === version),
        60_000,
        120,
      );
      return [planned.occurrence.startsWith(today), warnings.some((warning) => warning.includes('--again-today'))];
    }
    expect([await edit(10), await edit('10,17'), await edit(11, '--again-today')]).toEqual([
      [false, true],
      [true, true],
      [true, true],
    ]);
  });

  test("an edited time doesn't repeat tomorrow's plan, where that has begun in the east", async () => {
    const { tenant, options } = await setUp();
    // It is still evening there, and past midnight three zones or more to the east.
    const zone = zoneAt(22);
    const at = (minute) => ({ ...options, schedule: { cron: `${minute} 0 * * *`, timeZone: zone, localTime: true } });
    const begun = await tenant.task(await tenant.launch(at(0)), ({ state }) => state === 'sending');
    await tenant.launch(at(30));
    const tomorrow = DateTime.now().setZone(zone).plus({ days: 1 }).toISODate();
    expect(
      (await tenant.api('plans.list', {})).filter(({ occurrence }) => occurrence.startsWith(tomorrow)),
    ).toMatchObject([{ id: begun.plan }]);
    await tenant.api('rules.stop', { name: 'sale' });
  });

  test('plans exist only within the validity, and one that is skipped stays so through an edit', async () => {
    const { tenant, options, coming } = await setUp();
    const rule = {
      ...options,
      schedule: daily(9, 'Europe/Amsterdam'),
      validFrom: '2037-07-05',
      validUntil: '2037-07-05',
    };
    await tenant.launch(rule);
    const [plan] = await coming(1);
    expect(plan).toMatchObject({
      occurrence: '2037-07-05T09:00',
      sendAt: '2037-07-05T07:00:00.000Z',
      states: ['scheduled'],
    });
    expect(await tenant.api('plans.skip', { id: plan.id })).toMatchObject([
      { state: 'stopped', sendBy: '2037-07-05T22:00:00.000Z' },
    ]);
    await tenant.launch({ ...rule, validUntil: '2037-07-06 09:01' });
    expect((await coming(2)).map(({ states }) => states)).toEqual([['stopped'], ['scheduled']]);
    await tenant.cli(['rules', 'archive', 'sale']);
    expect(await tenant.api('tasks.list', { state: 'scheduled' })).toEqual([]);
    await expect(tenant.apply({ ...rule, validUntil: '2037-02-30' })).rejects.toThrow('2037-02-30 is not a date');
  });

  test('a plan is prepared as far ahead as its rule says', async () => {
    const { tenant, options } = await setUp();
    const id = await tenant.launch({ ...options, schedule: inSeconds(7200), prepareAhead: '3h' });
    expect((await tenant.task(id, ({ state }) => state === 'ready')).counts.audience).toBe(1);
    await tenant.api('tasks.stop', { id });
  });

  test.each([
    ['is skipped while the last still sends, and its author is told', {}, 'stopped'],
    ['waits for the last if its rule says so', { overlap: 'wait' }, 'completed'],
  ])('a plan %s', async (_what, fields, ending) => {
    let open = false;
    const { tenant, options, tasksOf, makeDue, notices } = await setUp(() => (open ? {} : { status: 429 }));
    await tenant.launch({ ...options, ...fields, schedule: { cron: '0 9 1 1 *', timeZone: 'UTC' } });
    const [second, first] = await tasksOf(2);
    await makeDue(first);
    await tenant.task(first.id, ({ state }) => state === 'sending');
    await expect(tenant.api('plans.skip', { id: first.plan })).rejects.toThrow('has started');
    await makeDue(second);
    await tenant.task(second.id, ({ state }) => state === (fields.overlap ? 'ready' : 'stopped'));
    open = true;
    const [earlier, later] = [await tenant.closed(first.id), await tenant.closed(second.id)];
    expect([earlier.state, later.state]).toEqual(['completed', ending]);
    expect(await notices()).toEqual(
      fields.overlap ? [] : [expect.stringMatching(/^sale: its sms task is stopped: it was skipped/)],
    );
  });

  test('rows that only wait for the morning hold up no later plan', async () => {
    const { tenant, options, tasksOf, makeDue } = await setUp();
    const csv = `phone,name,time_zone\n${phone(0)},N,${zoneAt(2)}`;
    await tenant.launch({ ...options, csv, schedule: { cron: '0 9 1 1 *', timeZone: 'UTC' } });
    for (const task of (await tasksOf(2)).reverse()) {
      await makeDue(task);
      await until(
        'its row waits',
        async () =>
          (
            await fanfare.query(
              "select from batches where task_id = $1 and due_at > now() + interval '1 hour'",
              task.id,
            )
          ).length,
        60_000,
        120,
      );
    }
    expect((await tenant.api('rules.stop', { name: 'sale' })).map(({ state }) => state)).toEqual([
      'stopped',
      'stopped',
    ]);
  });

  test('an empty or expired plan tells its author, by mail too', async () => {
    const { tenant, options, notices } = await setUp();
    const email = `${tenant.name}@example.com`;
    await tenant.api('members.change', { name: 'operator', email });
    await Promise.all([
      tenant.deliver({ ...options, rule: 'empty', csv: 'phone,name' }),
      tenant.deliver({ ...options, schedule: inSeconds(-7200), startWithin: '1h' }),
    ]);
    expect((await notices()).sort()).toEqual([
      expect.stringMatching(/^empty: .* its audience is empty/),
      expect.stringMatching(/^sale: its sms task is expired/),
    ]);
    const mailed = async () =>
      (await (await fetch(`${fanfare.env.MAILPIT_URL}/api/v1/search?query=to:${email}`)).json()).messages;
    await until('both are mailed', async () => (await mailed()).length === 2, 60_000, 200);
    expect(await (await tenant.member('viewer')).api('notices.list', {})).toEqual([]);
  });

  test('a task of higher priority has the lane to itself', async () => {
    const { tenant, gateway, options } = await setUp(undefined, { rate: 200 });
    const low = await tenant.launch({ ...options, csv: csvOf('phone', phones(20_000)), template: { text: 'low' } });
    await until('it is sending', () => gateway.received.length > 0);
    await tenant.deliver({
      ...options,
      rule: 'urgent',
      csv: csvOf('phone', phones(1600)),
      template: { text: 'high' },
      priority: 1,
    });
    await tenant.api('tasks.stop', { id: low });
    const texts = gateway.received.map(({ text }) => text);
    // Equal shares would put 1,600 between them. Up to three batches were in the lane already, and more follow its last.
    expect(
      texts.slice(texts.indexOf('high'), texts.lastIndexOf('high')).filter((text) => text === 'low').length,
    ).toBeLessThan(1000);
  });
});

// Alone, since the export has every tenant, and other tests change theirs.
test('what is exported applies again with no change', async () => {
  const { tenant, options } = await setUp();
  const { id: file } = await tenant.api('images.upload', {}, new Blob(['GIF89a']));
  const also = {
    images: [{ name: 'logo', file }],
    quietHours: [{ name: 'night', channels: ['sms'], from: '21:00', to: '8:00' }],
    markets: [{ name: 'NO', country: 'NO', language: 'no' }],
    senders: [{ name: 'shop', channel: 'sms', from: '+31610000000' }],
  };
  await tenant.apply({
    ...options,
    also,
    template: { text: ' Hi {{ name }}:\n"yes" \n' },
    schedule: { cron: '0 9 * * *', timeZone: 'UTC' },
  });
  const dir = await mkdtemp(join(tmpdir(), 'fanfare-export-'));
  const { stdout } = await tenant.cli(['export']);
  await writeFile(join(dir, 'all.yaml'), stdout);
  const applied = await tenant.cli(['apply', join(dir, 'all.yaml'), '--json']);
  await rm(dir, { recursive: true });
  expect([applied.stderr, JSON.parse(applied.stdout)]).toEqual(['', { changes: [], approvals: [] }]);
  expect(stdout).toMatch(/^senders:.*^markets:.*^quietHours:.*^audiences:.*^images:.*^templates:.*^rules:/ms);
  expect(stdout).not.toContain(options.provider.url);
});
