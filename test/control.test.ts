import { expect, test } from 'vitest';
import { csvOf, expectAccounted, phones, useFanfare } from './support/fanfare.ts';
import { until } from './support/processes.ts';
import { startGateway } from './support/vendors.ts';

const fanfare = useFanfare({ FANFARE_PIPELINES: '2' });

async function startSlowTask(rows, { rate = 50, ...fields } = {}) {
  const tenant = await fanfare.tenant();
  const gateway = await startGateway();
  const audience = phones(rows);
  const id = await tenant.launch({
    csv: csvOf('phone', audience),
    provider: { url: gateway.url, rate },
    ...fields,
  });
  return { tenant, gateway, audience, id };
}

/** Once no batch is held, nothing is claimed and nothing more can leave. */
function untilQuiet(id) {
  const held = 'select from batches where task_id = $1 and lease_until is not null';
  return until('no batch is held', async () => (await fanfare.query(held, id)).length === 0);
}

test('of 100, paused after 40 from the CLI and resumed, each gets one', async () => {
  const { tenant, gateway, audience, id } = await startSlowTask(100, { rate: 25 });
  await until('40 have arrived', () => gateway.received.length >= 40);
  expect(JSON.parse((await tenant.cli(['tasks', 'pause', id, '--json'])).stdout).state).toBe('paused');
  const atPause = gateway.received.length;
  await untilQuiet(id);
  expect(gateway.received.length - atPause).toBeLessThanOrEqual(8);
  await tenant.task(id, ({ counts }) => counts.sent === gateway.received.length);
  expect((await tenant.rows(id)).filter(({ outcome }) => outcome === 'pending').length).toBe(
    100 - gateway.received.length,
  );

  await tenant.cli(['tasks', 'resume', id]);
  const watched = JSON.parse((await tenant.cli(['tasks', 'watch', id, '--json'])).stdout);
  expect(watched).toMatchObject({ state: 'completed', counts: { sent: 100 } });
  expect(gateway.addresses().sort()).toEqual(audience);
});

test('a stop skips every open row, and is final', async () => {
  const { tenant, gateway, audience, id } = await startSlowTask(3000);
  await until('some have arrived', () => gateway.received.length >= 10);
  await tenant.api('tasks.stop', { id });
  const atStop = gateway.received.length;

  const task = await tenant.closed(id);
  expect(task.state).toBe('stopped');
  expect(task.counts.sent - atStop).toBeLessThanOrEqual(8);
  expect(task.reasons).toEqual([{ outcome: 'skipped', reason: 'stopped', count: 3000 - gateway.received.length }]);
  expectAccounted(audience, await tenant.rows(id), gateway.addresses());
  await expect(tenant.api('tasks.resume', { id })).rejects.toThrow('it is stopped');
});

test('an operator finds a task in Temporal by its attributes, and signals it', async () => {
  const { tenant, gateway, id } = await startSlowTask(3000);
  const { workflow } = fanfare.platform.temporal.client;
  const find = async (state) => {
    const query = `FanfareTenant='${tenant.name}' and FanfareRule='sale' and FanfareTask='${id}' and FanfareState='${state}'`;
    return (await Array.fromAsync(workflow.list({ query })))[0];
  };
  const { workflowId } = await until('it is listed as sending', () => find('sending'));
  expect(workflowId).toMatch(new RegExp(`^task/${tenant.name}/sale/once~\\w+/sms$`));

  for (const [signal, state] of [
    ['pause', 'paused'],
    ['resume', 'sending'],
    ['stop', 'stopped'],
  ]) {
    await workflow.getHandle(workflowId).signal(signal);
    await until(`it is listed as ${state}`, () => find(state));
    expect((await tenant.api('tasks.get', { id })).transitions.at(-1)).toMatchObject({
      state,
      actor: 'an operator in Temporal',
    });
  }
  expect((await tenant.closed(id)).counts.sent).toBe(gateway.received.length);
  const history = JSON.stringify(await workflow.getHandle(workflowId).fetchHistory(), (_, value) =>
    value?.type === 'Buffer' ? Buffer.from(value.data).toString() : value,
  );
  expect(history).not.toContain('+4915');
});

test('a task whose workflow is terminated is picked up again', async () => {
  const { tenant, gateway, audience, id } = await startSlowTask(100);
  const { workflowId } = await tenant.task(id, ({ counts }) => counts.sent > 0);
  await fanfare.platform.temporal.client.workflow.getHandle(workflowId).terminate();
  expect((await tenant.closed(id)).state).toBe('completed');
  expect(gateway.addresses().sort()).toEqual(audience);
});

test('rows that are still open at the send-by time expire', async () => {
  const { tenant, gateway, audience, id } = await startSlowTask(2000, { sendWithin: '4s' });
  const task = await tenant.closed(id);
  expect(task.state).toBe('expired');
  expect(task.reasons).toEqual([{ outcome: 'skipped', reason: 'expired', count: 2000 - gateway.received.length }]);
  expectAccounted(audience, await tenant.rows(id), gateway.addresses());
});

test("two processes together keep to a provider's rate and concurrency, and a small task passes a large one", async () => {
  const tenant = await fanfare.tenant();
  let [open, mostOpen] = [0, 0];
  const gateway = await startGateway(async () => {
    mostOpen = Math.max(mostOpen, ++open);
    await new Promise((resolve) => setTimeout(resolve, 5));
    open--;
  });
  const provider = { url: gateway.url, rate: 500, batchSize: 10, concurrency: 3 };
  const large = await tenant.launch({ csv: csvOf('phone', phones(6000)), provider });
  await until('the large task is sending', () => gateway.received.length > 0);
  await tenant.deliver({ rule: 'small', csv: csvOf('phone', phones(20)), provider });
  expect(gateway.received.length).toBeLessThan(6000);

  await tenant.closed(large);
  const times = gateway.requests.flatMap(({ at, messages }) => messages.map(() => at));
  const tenSeconds = times.filter((at, index) => times[index + 5000] - at < 10_000);
  expect(tenSeconds).toEqual([]);
  expect(mostOpen).toBeLessThanOrEqual(3);
});
