import { readFile, rename } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, inject, onTestFinished, test } from 'vitest';
import { openLanes } from '../domain/lanes/lanes.ts';
import { laneTopic } from '../schema/kafka/topics.ts';
import { deleteTopic } from './chaos/faults.ts';
import { csvOf, inSeconds, outcomes, phone, phones, useFanfare } from './support/fanfare.ts';
import { until } from './support/processes.ts';
import { startGateway } from './support/vendors.ts';

const fanfare = useFanfare({ FANFARE_DAILY_CAP: '1', FANFARE_STALL_AFTER: '1s', FANFARE_SWEEP_EVERY: '1s' });
const { query } = fanfare;

async function setUp(rows, answer, provider) {
  const [tenant, gateway] = [await fanfare.tenant(), await startGateway(answer)];
  return {
    tenant,
    gateway,
    options: { csv: csvOf('phone', phones(rows)), provider: { url: gateway.url, ...provider } },
  };
}

const laneOf = async (id) =>
  (await query('select tenant_id as "tenantId", provider_id as "providerId" from tasks where id = $1', id))[0];

async function hold(tenant, name) {
  await tenant.api('nodes.hold', { name });
  onTestFinished(() => tenant.api('nodes.release', { name }));
}

test('of 10 with 2 opted out and 1 refused, the report shows 7, 2 and 1, and a retry touches only the 1', async () => {
  let refuse = true;
  const { tenant, gateway, options } = await setUp(
    10,
    ([{ to }]) => (refuse && to === phone(5) ? { status: 400 } : {}),
    { batchSize: 1 },
  );
  await tenant.api('suppressions.add', { channel: 'sms', addresses: phones(2) });
  const { id, counts, reasons } = await tenant.deliver(options);
  expect(counts).toMatchObject({ sent: 7, skipped: 2, failed: 1 });
  expect(reasons.map(({ reason }) => reason)).toEqual(['opted-out', 'rejected']);

  refuse = false;
  const before = gateway.requests.length;
  expect(JSON.parse((await tenant.cli(['tasks', 'retry', id, '--json'])).stdout)).toMatchObject({
    state: 'sending',
    reopened: 1,
  });
  expect((await tenant.closed(id)).counts).toMatchObject({ sent: 8, skipped: 2, failed: 0 });
  expect(gateway.requests.slice(before).map(({ messages }) => messages[0].to)).toEqual([phone(5)]);
  expect((await tenant.rows(id))[5].outcome).toBe('sent');
  await expect(tenant.api('tasks.retry', { id })).rejects.toThrow('no failed rows');
});

test('rows that ran out of attempts are dead letters, and unknown ones go again only by an audited act', async () => {
  let replies = [{ status: 503, body: 'busy' }, { status: 500 }, { status: 500 }];
  const { tenant, gateway, options } = await setUp(3, ([{ to }]) => replies[Number(to.at(-1))], { batchSize: 1 });
  const editor = await tenant.member('editor');
  const approver = await tenant.member('approver');
  await approver.api('approvals.approve', { id: (await tenant.apply(options)).approvals[0].id });
  const { id } = await tenant.closed(
    (await until('the task exists', async () => (await tenant.api('tasks.list', {}))[0])).id,
  );
  expect(await editor.api('deadLetters.list', {})).toMatchObject([
    { task: id, line: 2, address: phone(0), cause: 'after 4 attempts: HTTP 503 busy' },
  ]);

  replies = [{}, {}, { status: 400 }];
  await editor.api('tasks.retry', { id });
  await tenant.closed(id);
  expect([gateway.addresses(), await editor.api('deadLetters.list', {})]).toEqual([[phone(0)], []]);

  await expect(editor.api('tasks.resendUnknown', { id, reason: 'Why not' })).rejects.toMatchObject({
    code: 'forbidden',
  });
  await tenant.api('tasks.resendUnknown', { id, reason: 'The vendor has no record' });
  await tenant.closed(id);
  expect(outcomes(await tenant.rows(id))).toEqual(['sent', 'sent', 'unknown rejected']);
  expect((await tenant.api('audit.list', {}))[0]).toMatchObject({
    operation: 'tasks.resendUnknown',
    detail: { reopened: 2, reason: 'The vendor has no record' },
  });

  await query('update tasks set send_by = now() where id = $1', id);
  await expect(tenant.api('tasks.resendUnknown', { id, reason: 'Again' })).rejects.toThrow('stale');
});

test("a record that can't be read is listed, and the lane goes on", async () => {
  const { tenant, options } = await setUp(100, undefined, { rate: 50 });
  const id = await tenant.launch(options);
  const lane = await laneOf(id);
  await fanfare.platform.kafka.publish(laneTopic(lane), Array(6).fill({ value: '\0garbage', headers: {} }));
  expect((await tenant.closed(id)).counts.sent).toBe(100);
  const letters = (await tenant.api('deadLetters.list', {})).filter(({ topic }) => topic === laneTopic(lane).name);
  expect(letters.length).toBeGreaterThanOrEqual(6);
  expect(letters[0].cause).toContain("the record can't be read");
});

test('while a provider is down, the breaker spends single messages on probes, and sending resumes by itself', async () => {
  let down = true;
  const { tenant, gateway, options } = await setUp(2000, () => (down ? { status: 502 } : {}), {
    batchSize: 10,
    concurrency: 2,
  });
  const id = await tenant.launch(options);
  await until(
    'it has been probed twice',
    () => gateway.requests.filter(({ messages }) => messages.length === 1).length === 2,
  );
  down = false;
  const { state, counts } = await tenant.closed(id);
  expect([state, counts.sent + counts.unknown]).toEqual(['completed', 2000]);
  expect(counts.unknown).toBeLessThanOrEqual((5 + 1) * 10 + 3);
});

test('a task pauses itself when most of its sends fail, and loses few', async () => {
  let barred = true;
  const { tenant, gateway, options } = await setUp(5000, () => (barred ? { status: 403, body: 'sender barred' } : {}), {
    batchSize: 10,
    concurrency: 2,
  });
  const id = await tenant.launch(options);
  expect((await tenant.task(id, ({ state }) => state === 'paused')).cause).toMatch(
    /fails most sends: HTTP 403 sender barred/,
  );
  barred = false;
  await tenant.api('tasks.resume', { id });
  expect((await tenant.closed(id)).counts.failed).toBeLessThan(500);
  await tenant.api('tasks.retry', { id });
  await tenant.closed(id);
  expect(gateway.addresses().sort()).toEqual(phones(5000));
});

test('the daily cap counts what left, per tenant', async () => {
  const [tenant, other] = [await fanfare.tenant(), await fanfare.tenant()];
  const gateway = await startGateway(([{ text }]) => (text === 'refuse' ? { status: 400 } : {}));
  const send = async (who, rule, text) => {
    const task = await who.deliver({
      rule,
      csv: csvOf('phone', phones(1)),
      provider: { url: gateway.url },
      template: { text },
    });
    return outcomes(await who.rows(task.id))[0];
  };
  expect(await send(tenant, 'one', 'refuse')).toBe('failed rejected');
  const atOnce = await Promise.all(['two', 'three', 'four'].map((rule) => send(tenant, rule, 'hello')));
  expect(atOnce.sort()).toEqual(['sent', 'skipped frequency-cap', 'skipped frequency-cap']);
  expect(await send(other, 'one', 'hello')).toBe('sent');
});

test('the cap can be bypassed without a restart, and opt-outs never', async () => {
  const { tenant, options } = await setUp(1);
  onTestFinished(() => tenant.api('nodes.release', { name: 'frequency-cap' }));
  await tenant.deliver(options);
  expect((await tenant.deliver({ ...options, rule: 'capped' })).counts.skipped).toBe(1);
  await tenant.api('nodes.bypass', { name: 'frequency-cap' });
  expect((await tenant.deliver({ ...options, rule: 'bypassed' })).counts.sent).toBe(1);
  await expect(tenant.api('nodes.bypass', { name: 'opt-outs' })).rejects.toThrow('never bypassed');
});

test('while Temporal is frozen, the operator holds one tenant or one provider, and others go on', async () => {
  const setting = await Promise.all([0, 1, 2].map(() => setUp(5000, undefined, { rate: 100 })));
  const ids = await Promise.all(setting.map(({ tenant, options }) => tenant.launch(options)));
  await until('all are sending', () => setting.every(({ gateway }) => gateway.received.length > 0));
  const [first, second, free] = setting;
  const targets = [
    ['tenant', first.tenant.name],
    ['provider', `${second.tenant.name}-sms`],
  ];
  const arrived = () => setting.map(({ gateway }) => gateway.received.length);
  const passes = (count) =>
    until(
      'the free one has sent more',
      (
        (from) => () =>
          free.gateway.received.length > from + count
      )(free.gateway.received.length),
    );

  const pid = Number.parseInt(await readFile(join(inject('dir'), 'temporal.pid'), 'utf8'), 10);
  process.kill(pid, 'SIGSTOP');
  try {
    for (const target of targets) expect((await free.tenant.cli(['holds', 'add', ...target])).exitCode).toBe(0);
    await passes(50);
    const held = arrived().slice(0, 2);
    await passes(100);
    expect(arrived().slice(0, 2)).toEqual(held);
    expect((await first.tenant.api('tasks.get', { id: ids[0] })).warnings).toEqual([
      expect.stringContaining('holds this tenant'),
    ]);
    await expect(second.tenant.api('templates.test', { name: 'sale', rule: 'sale', to: phones(1) })).rejects.toThrow(
      'holds this provider',
    );
    for (const [scope, name] of targets) await free.tenant.api('holds.release', { scope, name });
    await until('both go on', () => held.every((count, at) => arrived()[at] > count));
  } finally {
    process.kill(pid, 'SIGCONT');
  }
  await Promise.all(
    setting.map(({ tenant }, at) => tenant.api('tasks.stop', { id: ids[at] }).then(() => tenant.closed(ids[at]))),
  );
});

test('a held node makes messages wait, and the stall is reported with its cause', async () => {
  const { tenant, gateway, options } = await setUp(3);
  await hold(tenant, 'opt-outs');
  const id = await tenant.launch(options);
  const { warnings, workflowId } = await tenant.task(id, (task) => task.warnings[0]?.startsWith('no progress'));
  expect(warnings[0]).toMatch(/^no progress since .*holds the node opt-outs/);
  const stalled = `WorkflowId='${workflowId}' and FanfareState='stalled'`;
  await until(
    'Temporal lists it as stalled',
    async () => (await fanfare.platform.temporal.client.workflow.count(stalled)).count,
  );
  expect(gateway.received).toEqual([]);

  await tenant.api('nodes.release', { name: 'opt-outs' });
  expect(await tenant.closed(id)).toMatchObject({ warnings: [], counts: { sent: 3 } });
});

test.each(['resume', 'stop'])('a task whose shard is gone pauses, and can then %s', async (action) => {
  const { tenant, options } = await setUp(3);
  const id = await tenant.launch({ ...options, schedule: inSeconds(3) });
  const { key } = await until(
    'it is loaded',
    async () => (await query('select key from batches where task_id = $1', id))[0],
  );
  const path = join(fanfare.env.FANFARE_STORE, key);
  await rename(path, `${path}.away`);
  expect((await tenant.task(id, ({ state }) => state === 'paused')).cause).toContain('is missing');
  if (action === 'resume') await rename(`${path}.away`, path);
  await tenant.api(`tasks.${action}`, { id });
  expect((await tenant.closed(id)).counts).toMatchObject(action === 'resume' ? { sent: 3 } : { skipped: 3 });
});

test("deleting an idle lane's topic doesn't stop the others", async () => {
  const [idle, busy] = [await setUp(1), await setUp(1)];
  const { id } = await idle.tenant.deliver(idle.options);
  const topic = laneTopic(await laneOf(id));
  await until(
    'the lane has closed',
    async () => !(await openLanes(fanfare.platform)).some((lane) => laneTopic(lane).name === topic.name),
  );
  await deleteTopic(fanfare.platform.settings, topic);
  expect((await busy.tenant.deliver(busy.options)).counts.sent).toBe(1);
});

test("the author and the approver are warned where the provider's rate can't meet the send-by time", async () => {
  const { tenant, options } = await setUp(1000, undefined, { rate: 2 });
  const [{ id, warnings }] = (await tenant.apply({ ...options, sendWithin: '5m' })).approvals;
  expect(warnings).toEqual([
    expect.stringContaining('can send only 600 of 1000 rows'),
    expect.stringContaining('optOutLine'),
  ]);
  expect((await tenant.api('approvals.get', { id })).warnings).toEqual(warnings);
  expect((await tenant.apply({ ...options, sendWithin: '9m' })).approvals[0].warnings).toEqual(warnings.slice(1));
});

test('an approval that nobody decides on expires, and applying again asks anew', async () => {
  const { tenant, options } = await setUp(1);
  const [{ id }] = (await tenant.apply(options)).approvals;
  await query("update approvals set expires_at = now(), look_at = now() - interval '1s' where id = $1", id);
  await until('it has expired', async () => (await tenant.api('approvals.get', { id })).state === 'expired');
  await expect(tenant.api('approvals.approve', { id })).rejects.toThrow('expired');
  expect((await tenant.apply(options)).approvals).toMatchObject([{ version: 2 }]);
});

test('retention takes what is old and finished, and nothing that is still needed', async () => {
  const { tenant, gateway, options } = await setUp(2);
  const template = { text: '{{ unsubscribe_url }}' };
  const old = await tenant.deliver({ ...options, template });
  const waiting = await tenant.launch({
    ...options,
    rule: 'later',
    csv: csvOf('phone', [phone(7)]),
    schedule: inSeconds(300),
  });
  await until('its rows can be listed', () => tenant.rows(waiting).catch(() => undefined));
  await tenant.api('suppressions.add', { channel: 'sms', addresses: [phone(9)] });
  await tenant.api('files.upload', {}, new Blob([csvOf('phone', phones(5))]));

  const [{ tenant_id: tenantId }] = await query(
    "update tasks set closed_at = now() - interval '100 days' where id = $1 returning tenant_id",
    old.id,
  );
  await query("update files set created_at = '2020-01-01' where tenant_id = $1", tenantId);
  await query("update suppressions set created_at = '2020-01-01' where tenant_id = $1", tenantId);
  await query("select ensure_details_partition('2020-01-01')");
  await query("update message_details set at = '2020-01-01 12:00Z' where task_id = $1", old.id);
  const schedule = fanfare.platform.temporal.client.schedule.getHandle('retention');
  const enforce = (what, done) => schedule.trigger('BUFFER_ALL').then(() => until(what, done));
  const count = async (table) => (await query(`select from ${table} where tenant_id = $1`, tenantId)).length;

  await enforce('the unused upload is gone', async () => (await count('files')) === 2);
  await expect(tenant.rows(old.id)).rejects.toThrow('deleted for their age');
  expect((await tenant.api('tasks.get', { id: old.id })).counts.sent).toBe(2);
  expect([await count('message_details'), await count('suppressions')]).toEqual([0, 1]);
  expect(await fanfare.platform.store.list(`${tenantId}/tasks/${old.id}`)).toEqual([]);
  expect(outcomes(await tenant.rows(waiting))).toEqual(['pending']);
  expect((await fetch(gateway.received[0].text, { method: 'POST' })).status).toBe(200);

  await query("update tasks set closed_at = '2020-01-01' where id = $1", old.id);
  await enforce('the old task is gone', async () => (await count('tasks')) === 1);
  const [edit] = (await tenant.apply({ ...options, template: { text: 'again?' } })).approvals;
  expect((await tenant.api('approvals.approve', { id: edit.id })).note).toContain('has had its one occurrence');
  await tenant.api('tasks.stop', { id: waiting });
});
