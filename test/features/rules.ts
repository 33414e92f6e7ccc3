import { expect, test } from 'vitest';
import { csvOf, inSeconds, phones } from '../support/fanfare.ts';
import { until } from '../support/processes.ts';
import { startGateway, startRelay } from '../support/vendors.ts';
import { fanfare } from './shared.ts';

const csv = csvOf('phone', phones(1));
const texts = (gateway) => gateway.received.map(({ text }) => text);

async function setUp() {
  const gateway = await startGateway();
  return { tenant: await fanfare.tenant(), gateway, options: { csv, provider: { url: gateway.url } } };
}

test('a bare signal approves nothing, and a rejected rule sends nothing', async () => {
  const { tenant, gateway, options } = await setUp();
  const [{ id }] = (await tenant.apply(options)).approvals;
  const handle = fanfare.platform.temporal.client.workflow.getHandle(
    `approval/${tenant.name}/rule/sale/v1~${id.slice(0, 8)}`,
  );
  const looks = async () =>
    (await handle.fetchHistory().catch(() => ({ events: [] }))).events.filter(
      (event) => event.activityTaskCompletedEventAttributes,
    ).length;
  await until('it has looked once', async () => (await looks()) >= 2);
  await handle.signal('decided');
  await until('it has looked again', async () => (await looks()) >= 4);
  expect((await handle.describe()).status.name).toBe('RUNNING');

  await tenant.api('approvals.reject', { id, reason: 'Wrong date' });
  await handle.result();
  await expect(tenant.api('approvals.approve', { id })).rejects.toThrow('rejected already: Wrong date');
  await expect(tenant.api('rules.run', { name: 'sale' })).rejects.toThrow('no approved version');
  expect([await tenant.api('tasks.list', {}), gateway.received]).toEqual([[], []]);
});

test('nobody approves their own change once the tenant has another member', async () => {
  const { tenant, options } = await setUp();
  const approver = await tenant.member('approver');
  const [{ id }] = (await tenant.apply(options)).approvals;
  await expect(tenant.api('approvals.approve', { id })).rejects.toThrow("can't approve your own");
  expect(await approver.api('approvals.get', { id })).toMatchObject({
    audienceRows: 1,
    covers: [{ kind: 'template', text: 'Hi {{ name }}' }, { kind: 'audience' }],
  });
  expect(await approver.api('approvals.approve', { id })).toMatchObject({ state: 'approved', decidedBy: 'approver' });
});

test("nor does one's change become another's because they edited the rule after", async () => {
  const { tenant, options } = await setUp();
  const editor = await tenant.member('editor');
  await tenant.apply(options);
  const { id: file } = await editor.api('files.upload', {}, new Blob([csvOf('phone', phones(2))]));
  const [{ id }] = (await editor.api('audiences.put', { name: 'sale', spec: { name: 'sale', file } })).approvals;
  await expect(tenant.api('approvals.approve', { id })).rejects.toThrow("can't approve your own");
});

test('a `now` rule goes once through edits and deletion, and `rules run` sends only what is approved', async () => {
  const { tenant, gateway, options } = await setUp();
  await tenant.deliver(options);
  expect(await tenant.apply(options)).toEqual({ changes: [], approvals: [] });

  const [superseded] = (await tenant.apply({ ...options, template: { text: 'draft' } })).approvals;
  const edit = await tenant.apply({ ...options, template: { text: 'edited' } });
  expect(edit.changes.map(({ kind }) => kind)).toEqual(['template', 'rule']);
  await expect(tenant.api('approvals.approve', { id: superseded.id })).rejects.toThrow('withdrawn');
  const run = async () => tenant.closed((await tenant.api('rules.run', { name: 'sale' }))[0].id);
  await run();
  expect((await tenant.api('approvals.approve', { id: edit.approvals[0].id })).note).toContain(
    'fanfare rules run sale',
  );
  await run();

  await tenant.api('rules.delete', { name: 'sale' });
  await tenant.api('approvals.approve', { id: (await tenant.apply(options)).approvals[0].id });
  const schedule = fanfare.platform.temporal.client.schedule.getHandle(`rule/${tenant.name}/sale`);
  const { action } = await until(
    'the rule has fired',
    async () => (await schedule.describe().catch(() => undefined))?.info.recentActions[0],
  );
  await fanfare.platform.temporal.client.workflow.getHandle(action.workflow.workflowId).result();
  expect((await tenant.api('tasks.list', {})).length).toBe(3);
  expect(texts(gateway)).toEqual(['Hi N0', 'Hi N0', 'edited']);
});

test('an `at` rule is prepared ahead and waits, and an approved edit replaces its plan', async () => {
  const { tenant, gateway, options } = await setUp();
  const first = await tenant.launch({ ...options, schedule: inSeconds(300) });
  await tenant.task(first, ({ state }) => state === 'ready');

  const second = await tenant.closed(
    await tenant.launch({ ...options, schedule: inSeconds(4), template: { text: 'sooner' } }),
  );
  expect(await tenant.closed(first)).toMatchObject({
    state: 'stopped',
    cause: 'version 2 took its place',
    counts: { skipped: 1 },
  });
  expect(second.transitions.find(({ state }) => state === 'sending').at >= second.sendAt).toBe(true);
  expect(texts(gateway)).toEqual(['sooner']);
});

test('a pause before the send time holds, also through an edit', async () => {
  const { tenant, gateway, options } = await setUp();
  await tenant.api('tasks.pause', { id: await tenant.launch({ ...options, schedule: inSeconds(7200) }) });
  const id = await tenant.launch(options);
  await tenant.task(id, ({ counts }) => counts.audience === 1);
  expect([(await tenant.api('tasks.get', { id })).state, gateway.received]).toEqual(['paused', []]);
  await tenant.api('tasks.resume', { id });
  expect((await tenant.closed(id)).counts.sent).toBe(1);
});

test('due five hours ago and expiring after one, it sends nothing and says so', async () => {
  const { tenant, gateway, options } = await setUp();
  const task = await tenant.deliver({ ...options, schedule: inSeconds(-5 * 3600), startWithin: '1h' });
  expect(task).toMatchObject({ state: 'expired', cause: expect.stringContaining('could not start by') });
  expect(gateway.received).toEqual([]);
});

test('a rule on two channels makes a task for each, from its sender', async () => {
  const { tenant, gateway } = await setUp();
  const relay = await startRelay();
  const { id: file } = await tenant.api(
    'files.upload',
    {},
    new Blob(['email,phone\nann@example.com,+31610000001\nbob@example.com,']),
  );
  const [mail, sms] = [`${tenant.name}-mail`, `${tenant.name}-sms`];
  const configuration = {
    providers: [
      { name: mail, channel: 'email', type: 'smtp', url: relay.url, from: 'fallback@example.com' },
      { name: sms, channel: 'sms', type: 'http', url: gateway.url, from: 'SHOP' },
    ],
    senders: [{ name: 'shop', channel: 'email', from: 'Shop <shop@example.com>' }],
    audiences: [{ name: 'all', file }],
    templates: [
      { name: 'mail', channel: 'email', subject: 'Hi', text: 'Hi' },
      { name: 'sms', channel: 'sms', text: 'Hi' },
    ],
    rules: [
      {
        name: 'both',
        audience: 'all',
        schedule: 'now',
        send: [
          { channel: 'email', template: 'mail', provider: mail, sender: 'shop' },
          { channel: 'sms', template: 'sms', provider: sms },
        ],
      },
    ],
  };
  await tenant.api('approvals.approve', {
    id: (await tenant.api('configuration.apply', { configuration })).approvals[0].id,
  });
  const tasks = await until('both have completed', async () => {
    const completed = await tenant.api('tasks.list', { state: 'completed' });
    return completed.length === 2 && completed;
  });
  expect(tasks.map(({ channel, counts }) => [channel, counts.sent, counts.skipped])).toEqual([
    ['email', 2, 0],
    ['sms', 1, 1],
  ]);
  expect(relay.received.map(({ from }) => from)).toEqual(['shop@example.com', 'shop@example.com']);
  expect(gateway.received).toMatchObject([{ to: '+31610000001', from: 'SHOP' }]);
});

// Last, so that the next file's tests run while it waits for a whole minute.
test.concurrent('a cron rule has a Schedule that means the same, sends on time, and keeps plans ahead', async () => {
  const { tenant, gateway, options } = await setUp();
  const { schedule } = fanfare.platform.temporal.client;
  await tenant.launch({ ...options, rule: 'monthly', schedule: { cron: '0 9 1 * MON', timeZone: 'Europe/Amsterdam' } });
  const planned = (await tenant.api('tasks.list', { rule: 'monthly' })).map(({ sendAt }) => sendAt).reverse();
  const { info } = await schedule.getHandle(`rule/${tenant.name}/monthly`).describe();
  expect(info.nextActionTimes.slice(0, 2).map((time) => time.toISOString())).toEqual(planned);
  expect(info.nextActionTimes.some((time) => time.getUTCDate() === 1)).toBe(true);

  const task = await tenant.deliver({ ...options, schedule: { cron: '* * * * *', timeZone: 'Asia/Tokyo' } });
  expect([task.state, task.sendAt.slice(17), gateway.received.length]).toEqual(['completed', '00.000Z', 1]);
  await until('a third plan exists', async () => (await tenant.api('tasks.list', { rule: 'sale' })).length === 3);

  await tenant.api('configuration.apply', { configuration: {}, prune: true });
  expect((await tenant.api('tasks.list', { rule: 'sale' })).map(({ state }) => state)).toEqual([
    'stopped',
    'stopped',
    'completed',
  ]);
  const gone = () =>
    schedule
      .getHandle(`rule/${tenant.name}/sale`)
      .describe()
      .then(
        () => false,
        () => true,
      );
  await until('the Schedule is deleted', gone);
});
