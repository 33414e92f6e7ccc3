import { describe, expect, test } from 'vitest';
import { csvOf, phone, phones } from '../support/fanfare.ts';
import { until } from '../support/processes.ts';
import { firstTask, noticeTo, startTeam } from '../support/team.ts';
import { startService } from '../support/vendors.ts';
import { fanfare } from './shared.ts';

const YEARLY = { cron: '0 9 1 1 *', timeZone: 'UTC' };
const run = async (tenant) => (await tenant.api('rules.run', { name: 'sale' }))[0];

/** Waits until the task is ready, and gives the approval that holds it. */
async function heldBy(tenant, { id }) {
  const { warnings } = await tenant.task(id, ({ state }) => state === 'ready');
  return { id: /waits for approval: fanfare approvals show (\S+)/.exec(warnings[0])[1] };
}

async function approveAndSettle(tenant, approver, options) {
  const [{ id }] = (await tenant.apply(options)).approvals;
  await approver.api('approvals.approve', { id });
  await until(
    'its estimate is taken',
    async () => (await fanfare.query('select from approvals where id = $1 and estimate is not null', id)).length,
  );
}

describe.concurrent('approving a plan', () => {
  test('where the policy asks, each plan waits, and one that is rejected, late or skipped sends nothing', async () => {
    const { tenant, gateway, options, ann } = await startTeam(fanfare, { ann: 'approver' });
    const also = { approvalPolicies: [{ name: 'plan', always: true }] };
    await approveAndSettle(tenant, ann, { ...options, also, schedule: YEARLY });
    const [approved, rejected, skipped] = [await run(tenant), await run(tenant), await run(tenant)];
    const asked = await Promise.all([approved, rejected, skipped].map((task) => heldBy(tenant, task)));
    await noticeTo(ann, 'a plan of the rule sale waits');
    await expect(tenant.api('approvals.approve', asked[0])).rejects.toThrow("can't approve your own");
    await tenant.api('tasks.pause', { id: approved.id });
    await approveAndSettle(tenant, ann, { ...options, schedule: YEARLY, template: { text: 'Unseen' } });
    await expect(tenant.api('tasks.amend', { id: approved.id })).rejects.toThrow('approval of its own');
    await tenant.api('tasks.resume', { id: approved.id });

    await ann.api('approvals.reject', { ...asked[1], reason: 'Not today' });
    expect(await tenant.closed(rejected.id)).toMatchObject({
      state: 'stopped',
      cause: 'its plan was rejected: Not today',
      counts: { skipped: 2 },
    });
    await tenant.api('plans.skip', { id: skipped.plan });
    await expect(ann.api('approvals.approve', asked[2])).rejects.toThrow('plan has ended');
    await until('it is withdrawn', async () => (await ann.api('approvals.list', {})).length === 1);
    await tenant.configure({ approvalPolicies: [{ name: 'plan', always: true, deadline: '1s' }] });
    expect(await tenant.closed((await run(tenant)).id)).toMatchObject({
      state: 'expired',
      cause: 'nobody approved its plan in time',
    });
    expect(gateway.received).toEqual([]);

    await ann.api('approvals.approve', asked[0]);
    expect((await tenant.closed(approved.id)).counts.sent).toBe(2);
  });

  test('by default, a plan waits once it has over twice the rows and over 10,000 more than were approved', async () => {
    const { tenant, options, ann } = await startTeam(fanfare, { ann: 'approver' });
    const add = (from, to) =>
      tenant.api('contacts.upsert', {
        contacts: phones(to)
          .slice(from)
          .map((number) => ({ phone: number, attributes: { name: 'N' } })),
      });
    await add(0, 1);
    await approveAndSettle(tenant, ann, {
      ...options,
      csv: undefined,
      audience: { segment: { all: [] } },
      schedule: YEARLY,
    });
    await add(1, 10_001);
    expect((await tenant.closed((await run(tenant)).id)).counts.sent).toBe(10_001);

    await add(10_001, 10_002);
    const task = await run(tenant);
    const asked = await heldBy(tenant, task);
    expect(await ann.api('approvals.get', asked)).toMatchObject({
      kind: 'plan',
      audienceRows: 10_002,
      cause: 'its audience has 10002 rows, and 1 were approved',
    });
    await ann.api('approvals.approve', asked);
    // That size is now approved.
    const next = await run(tenant);
    for (const { id } of [task, next]) expect((await tenant.closed(id)).counts.sent).toBe(10_002);
  });

  test('so does one that costs far more, judged from all of its rows', async () => {
    const { tenant, options, ann } = await startTeam(fanfare, { ann: 'approver' });
    const csv = csvOf('phone', [...phones(9000), ...phones(3000).map((number) => number.replace('+4915', '+3161'))]);
    const given = { ...options, csv, schedule: YEARLY, provider: { ...options.provider, price: 0.01 } };
    await approveAndSettle(tenant, ann, given);
    await tenant.apply({ ...given, provider: { ...given.provider, prices: { NL: 0.1 } } });
    const { cause, cost } = await ann.api('approvals.get', await heldBy(tenant, await run(tenant)));
    expect(cause).toMatch(/^it costs about .*, and 120 was approved$/);
    expect(Math.abs(cost - 390)).toBeLessThan(8);
  });

  test('an audience that grows between its approval and its confirmation is not approved by that', async () => {
    const { tenant, options, ann } = await startTeam(fanfare, { ann: 'approver' });
    const also = {
      approvalPolicies: [
        { name: 'rule', confirm: true },
        { name: 'plan', above: { moreRows: 1 } },
      ],
    };
    await approveAndSettle(tenant, ann, { ...options, also, csv: undefined, audience: { segment: { all: [] } } });
    await tenant.importCsv(options.csv);
    await tenant.api('approvals.confirm', { id: (await tenant.api('approvals.list', {}))[0].id });
    const { cause } = await ann.api('approvals.get', await heldBy(tenant, await firstTask(tenant)));
    expect(cause).toBe('its audience has 2 rows, and 0 were approved');
  });

  test("a service's first answer is measured against nothing", async () => {
    const { tenant, options, ann } = await startTeam(fanfare, { ann: 'approver' });
    const service = await startService();
    const also = { approvalPolicies: [{ name: 'plan', above: { moreRows: 1 } }] };
    const given = { ...options, also, csv: undefined, audience: { service: { url: service.url } } };
    await ann.api('approvals.approve', { id: (await tenant.apply(given)).approvals[0].id });
    const { json } = await until('it is asked', () => service.requests[0]);
    await fetch(json.callbackUrl, {
      method: 'POST',
      headers: { 'content-type': 'text/csv' },
      body: csvOf('phone', [phone(1), phone(2)]),
    });
    const { cause } = await ann.api('approvals.get', await heldBy(tenant, await firstTask(tenant)));
    expect(cause).toBe('its audience has 2 rows, and 0 were approved');
  });
});
