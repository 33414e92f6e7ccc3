import { describe, expect, test } from 'vitest';
import { startChannels } from '../support/channels.ts';
import { csvOf, inSeconds, phones } from '../support/fanfare.ts';
import { until } from '../support/processes.ts';
import { startGateway } from '../support/vendors.ts';
import { fanfare } from './shared.ts';

const YEARLY = { cron: '0 9 1 1 *', timeZone: 'UTC' };

async function setUp(rate) {
  const [tenant, gateway] = [await fanfare.tenant(), await startGateway()];
  const options = (rule, fields, rows = 1) => ({
    rule,
    csv: csvOf('phone', phones(rows)),
    provider: { url: gateway.url, rate },
    ...fields,
  });
  const states = async (rule) => (await tenant.api('tasks.list', { rule })).map(({ state }) => state);
  return { tenant, gateway, options, states };
}

describe.concurrent('pausing many tasks', () => {
  test("a campaign's pause reaches running, prepared and coming plans, and its resume undoes no other pause", async () => {
    const { tenant, gateway, options, states } = await setUp(20);
    const campaign = 'winter';
    const running = await tenant.launch(options('running', { campaign }, 500));
    const own = await tenant.launch(options('own', { campaign, schedule: inSeconds(300) }));
    await tenant.launch(options('twice', { campaign, schedule: YEARLY }));
    await tenant.launch(options('apart', { schedule: YEARLY }));
    await tenant.task(running, ({ counts }) => counts.sent > 0);
    await tenant.api('tasks.pause', { id: own });
    await expect(tenant.api('campaigns.pause', { name: 'wintre' })).rejects.toThrow('There is no campaign wintre');

    expect(JSON.parse((await tenant.cli(['campaigns', 'pause', campaign, '--json'])).stdout).length).toBe(3);
    await tenant.api('rules.pause', { name: 'twice' });
    const born = await tenant.launch(options('born', { campaign }));
    expect(await tenant.api('tasks.get', { id: born })).toMatchObject({
      state: 'paused',
      cause: 'its campaign is paused',
    });
    expect(await tenant.api('pauses.list', {})).toMatchObject([
      { scope: 'campaign', name: campaign },
      { scope: 'rule', name: 'twice' },
    ]);
    expect(await Promise.all(['running', 'apart'].map(states))).toEqual([['paused'], ['scheduled', 'scheduled']]);

    await expect(tenant.api('tasks.resume', { id: running })).rejects.toThrow('Its campaign is paused');
    await tenant.api('campaigns.resume', { name: campaign });
    expect(await Promise.all(['running', 'own', 'twice'].map(states))).toEqual([
      ['sending'],
      ['paused'],
      ['paused', 'paused'],
    ]);
    expect((await tenant.closed(born)).counts.sent).toBe(1);
    await tenant.api('campaigns.stop', { name: campaign });
    await tenant.api('rules.resume', { name: 'twice' });
    expect(await Promise.all(['running', 'own', 'twice'].map(states))).toEqual([
      ['stopped'],
      ['stopped'],
      ['paused', 'paused'],
    ]);
    expect(gateway.received.length).toBe((await tenant.closed(running)).counts.sent + 1);
  });

  test("a rule's pause outlasts an edit, and of the plans that fell due meanwhile only the latest goes", async () => {
    const { tenant, gateway, options, states } = await setUp();
    await tenant.launch(options('sale', { schedule: YEARLY }));
    await tenant.api('rules.pause', { name: 'sale' });
    await tenant.launch(options('sale', { schedule: YEARLY, template: { text: 'New' } }));
    const [later, earlier] = await until('both plans exist', async () => {
      const found = await tenant.api('tasks.list', { state: 'paused' });
      return found.length === 2 && found;
    });
    for (const [{ id }, ago] of [
      [earlier, '2 hours'],
      [later, '1 hour'],
    ])
      await fanfare.query('update tasks set send_at = now() - $2::interval where id = $1', id, ago);

    await tenant.api('rules.resume', { name: 'sale' });
    expect((await tenant.closed(later.id)).state).toBe('completed');
    expect((await states('sale')).sort()).toEqual(['completed', 'stopped', 'stopped', 'stopped']);
    expect(gateway.received.map(({ text }) => text)).toEqual(['New']);
  });

  test("a plan's markets are resumed and stopped together, though their times differ", async () => {
    const { tenant, options } = await setUp();
    const also = { markets: [{ name: 'DE' }, { name: 'UK' }] };
    await tenant.launch(options('sale', { schedule: YEARLY, markets: ['DE', 'UK'], also, csv: 'phone,name,market' }));
    const [first] = await until('both plans exist', () =>
      tenant.api('plans.list', {}).then((found) => found.length === 2 && found),
    );
    const due = (market, ago) =>
      fanfare.query(
        'update tasks set send_at = now() - $3::interval where plan_id = $1 and market = $2',
        first.id,
        market,
        ago,
      );
    const ofFirst = (changed) => changed.filter(({ plan }) => plan === first.id).map(({ state }) => state);
    await tenant.api('rules.pause', { name: 'sale' });
    await Promise.all([due('DE', '2 hours'), due('UK', '1 hour')]);
    expect(ofFirst(await tenant.api('rules.resume', { name: 'sale' }))).toEqual(['scheduled', 'scheduled']);

    const [, second] = await tenant.api('plans.list', {});
    await tenant.api('plans.pause', { id: second.id });
    await fanfare.query("update tasks set send_at = now() where plan_id = $1 and market = 'DE'", second.id);
    const stopped = await tenant.api('rules.stop', { name: 'sale' });
    expect(stopped.filter(({ plan }) => plan === second.id).map(({ state }) => state)).toEqual(['stopped', 'stopped']);
  });

  test('a plan is paused, resumed and stopped by its id', async () => {
    const { tenant, options } = await setUp();
    const { plan: id } = await tenant.api('tasks.get', {
      id: await tenant.launch(options('sale', { schedule: inSeconds(7200) })),
    });
    const after = async (control) => (await tenant.api(`plans.${control}`, { id })).map(({ state }) => state);
    expect([await after('pause'), await after('resume'), await after('stop'), await after('resume')]).toEqual([
      ['paused'],
      ['scheduled'],
      ['stopped'],
      [],
    ]);
  });

  test('pausing the Schedule in Temporal holds back a plan that is prepared, until it is unpaused', async () => {
    const { tenant, gateway, options } = await setUp();
    const id = await tenant.launch(options('sale', { schedule: inSeconds(300) }));
    await tenant.task(id, ({ state }) => state === 'ready');
    await until(
      'its batch is in the ledger',
      async () => (await fanfare.query('select from batches where task_id = $1', id)).length,
    );
    const schedule = fanfare.platform.temporal.client.schedule.getHandle(`rule/${tenant.name}/sale`);
    await schedule.pause();
    await fanfare.query(
      'with due as (update batches set due_at = now() where task_id = $1) update tasks set send_at = now() where id = $1',
      id,
    );
    expect((await tenant.task(id, ({ state }) => state !== 'ready')).state).toBe('paused');
    expect(gateway.received).toEqual([]);
    await schedule.unpause();
    expect((await tenant.closed(id)).counts.sent).toBe(1);
  });

  test('pausing the Schedule in Temporal pauses a task that is sending', async () => {
    const { tenant, leg, launch } = await startChannels(fanfare, { rate: 1 });
    const { sms: id } = await launch(csvOf('phone', phones(500)), [leg('sms', 'Hi')], { schedule: inSeconds(3) });
    await tenant.task(id, ({ state }) => state === 'sending');
    await fanfare.platform.temporal.client.schedule.getHandle(`rule/${tenant.name}/sale`).pause();
    expect((await tenant.task(id, ({ state }) => state !== 'sending')).state).toBe('paused');
    await tenant.api('tasks.stop', { id });
  });
});
