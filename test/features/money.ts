import { describe, expect, test } from 'vitest';
import { csvOf, dayIn, outcomes, phone, phones, zoneAt } from '../support/fanfare.ts';
import { until } from '../support/processes.ts';
import { firstTask, noticeTo, startTeam } from '../support/team.ts';
import { startGateway } from '../support/vendors.ts';
import { fanfare } from './shared.ts';

/** A zone whose day doesn't end while a test runs. */
const timeZone = zoneAt(12);

describe.concurrent('money', () => {
  test('each message costs by its destination and segments, and only what may have left is spent', async () => {
    const tenant = await fanfare.tenant();
    const gateway = await startGateway(
      ([{ to }]) => ({ '+31600000003': { status: 400 }, '+31600000004': { status: 500 } })[to],
    );
    const csv = `phone,name\n+31600000001,A\n+31600000002,${'B'.repeat(200)}\n+31600000003,C\n+31600000004,D\n+4915100000001,E\n+18765550123,F`;
    const provider = { url: gateway.url, batchSize: 1, concurrency: 1, price: 0.1, prices: { NL: 0.07, JM: 0.3 } };
    const also = {
      budgets: [
        { name: 'cheap', maxPrice: 0.2 },
        { name: 'other', campaign: 'other', maxPrice: 0 },
      ],
    };
    const task = await tenant.deliver({ csv, provider, also, campaign: 'winter' });

    const rows = await tenant.rows(task.id);
    expect(outcomes(rows)).toEqual([
      'sent',
      'sent',
      'failed rejected',
      'unknown no-answer',
      'sent',
      'skipped too-expensive',
    ]);
    expect(rows.map(({ cost }) => cost)).toEqual(['0.07', '0.14', '', '0.07', '0.1', '']);
    expect(task.spend).toBe(0.38);
    expect(await tenant.api('messages.find', { address: '+31600000002' })).toMatchObject([{ cost: 0.14 }]);
    expect((await tenant.api('rules.simulate', { name: 'sale' })).channels[0].cost).toBe(0.45);

    const names = {
      tenant: tenant.name,
      campaign: 'winter',
      scene: null,
      rule: 'sale',
      task: task.id,
      provider: task.provider,
    };
    const from = dayIn(-1);
    for (const [by, name] of Object.entries(names))
      expect(await tenant.api('spend.list', { by, from })).toEqual([{ name, spend: 0.38 }]);
    expect(await tenant.api('spend.list', { to: dayIn(-2) })).toEqual([]);
    expect((await tenant.cli(['spend', 'tenants', '--from', from])).stdout).toMatch(
      new RegExp(`${tenant.name} +${task.provider} +0.38`),
    );
  });

  test('tasks on two providers use up one budget to the last message, pause, and go on when it is raised', async () => {
    const [tenant, gateway] = [await fanfare.tenant(), await startGateway()];
    const budget = (daily) => ({ budgets: [{ name: 'winter', campaign: 'winter', daily, monthly: 1000, timeZone }] });
    const names = ['a', 'b', 'free'];
    const { approvals } = await tenant.configure({
      ...budget(25.005),
      providers: names.map((name) => ({
        name: `${tenant.name}-${name}`,
        channel: 'sms',
        type: 'http',
        url: gateway.url,
        price: 0.01,
        batchSize: 50,
      })),
      audiences: [{ name: 'all', file: await tenant.upload(csvOf('phone', phones(3000))) }],
      rules: names.map((name) => ({
        ...{ name, audience: 'all', schedule: 'now', campaign: name === 'free' ? name : 'winter' },
        send: [{ channel: 'sms', template: { text: name }, provider: `${tenant.name}-${name}` }],
      })),
    });
    expect((await tenant.api('approvals.get', { id: approvals[0].id })).warnings).toContain(
      'it would pause, since 25.005 is left of the budget winter of 25.005 a day',
    );
    await Promise.all(approvals.map(({ id }) => tenant.api('approvals.approve', { id })));
    const [a, b, free] = await Promise.all(names.map(async (name) => (await firstTask(tenant, name)).id));
    for (const id of [a, b])
      expect((await tenant.task(id, ({ state }) => state === 'paused')).cause).toMatch(
        /^the budget winter of 25.005 a day is used up/,
      );
    expect((await tenant.closed(free)).spend).toBe(30);

    const budgeted = () => gateway.received.filter(({ text }) => text !== 'free');
    await until('what was claimed has left', () => budgeted().length >= 2500);
    expect(await tenant.api('spend.budgets', {})).toMatchObject([
      { period: 'daily', spend: 25, left: 0.005 },
      { period: 'monthly', left: 975 },
    ]);
    expect(budgeted().length).toBe(2500);
    await noticeTo(tenant, '80% of the budget winter');
    await noticeTo(tenant, 'all of the budget winter');

    await tenant.configure(budget(60));
    for (const id of [a, b]) await tenant.api('tasks.resume', { id });
    for (const id of [a, b]) expect(await tenant.closed(id)).toMatchObject({ spend: 30, counts: { sent: 3000 } });
    expect(new Set(budgeted().map(({ id }) => id)).size).toBe(budgeted().length);
  });

  test('a new budget knows what was spent before it, and warns before it pauses', async () => {
    const { tenant, options } = await startTeam(fanfare, {}, 4);
    const given = {
      ...options,
      provider: { ...options.provider, price: 1 },
      scene: 'sale',
      also: { scenes: [{ name: 'sale' }] },
    };
    await tenant.deliver(given);
    await tenant.configure({ budgets: [{ name: 'sales', scene: 'sale', monthly: 10, warnAt: 75, timeZone }] });
    const run = async () => (await tenant.api('rules.run', { name: 'sale' }))[0].id;
    await tenant.closed(await run());
    expect((await noticeTo(tenant, '75% of the budget sales of 10 a month')).text).toMatch(/^8 is spent/);
    await tenant.task(await run(), ({ state, counts }) => state === 'paused' && counts.sent === 2);
  });

  test('the operator and the author are warned before a contract ends', async () => {
    const { tenant, options } = await startTeam(fanfare, {});
    const apply = (days) =>
      tenant.apply({ ...options, rule: `in-${days}`, provider: { ...options.provider, contractUntil: dayIn(days) } });
    expect((await apply(40)).approvals[0].warnings.join()).not.toContain('contract');
    const warning = `the contract of ${tenant.name}-sms ends on ${dayIn(20)}`;
    expect((await apply(20)).approvals[0].warnings).toContain(warning);
    await noticeTo(tenant, warning);
    await apply(-1);
    await noticeTo(tenant, 'ended on');
    expect((await tenant.api('notices.list', {})).length).toBe(2);
  });
});

test.concurrent('the cost of a large file is estimated from all over it, however it is sorted', async () => {
  const tenant = await fanfare.tenant();
  // The dear rows come last, and are much longer.
  const rows = Array.from({ length: 300_000 }, (_, row) =>
    row < 210_000 ? `${phone(row)},A,` : `+316${10_000_000 + row},A,${'x'.repeat(80)}`,
  );
  const provider = { url: 'http://127.0.0.1:9', price: 0.01, prices: { NL: 1 } };
  const [{ id }] = (await tenant.apply({ csv: `phone,name,note\n${rows.join('\n')}`, provider })).approvals;
  const { audienceRows, cost } = await tenant.api('approvals.get', { id });
  expect(audienceRows).toBe(300_000);
  expect(Math.abs(cost / 92_100 - 1)).toBeLessThan(0.05);
  expect(await tenant.api('approvals.get', { id, brief: true })).toMatchObject({
    cost: null,
    diff: expect.stringContaining('sale'),
  });
});
