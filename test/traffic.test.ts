// These count messages, and leave speed to the benchmark.
import { expect, test } from 'vitest';
import { kafkajs } from '../infra/clients/kafkajs.ts';
import { approveAll, finalStatus } from './support/channels.ts';
import { asMember, csvOf, phones, useFanfare } from './support/fanfare.ts';
import { until } from './support/processes.ts';
import { startGateway } from './support/vendors.ts';

const fanfare = useFanfare({ FANFARE_PIPELINES: '2' });

/** Two tenants on one provider. Their messages say their names. */
async function setUp(fieldsOf, answer) {
  const [operator, gateway] = [await fanfare.tenant(), await startGateway(answer)];
  const [provider, ...names] = ['sms', 'a', 'b'].map((suffix) => `${operator.name}-${suffix}`);
  const putProvider = (fields) => ({
    providers: [{ name: provider, channel: 'sms', type: 'http', url: gateway.url, batchSize: 5, ...fields(...names) }],
  });
  await operator.configure({
    ...putProvider(fieldsOf),
    tenants: names.map((name) => ({ name, providers: [provider] })),
  });
  const tenants = [];
  for (const name of names) {
    const tenant = asMember(fanfare.env, name, (await operator.api('tenants.invite', { name, admin: 'admin' })).token);
    const send = (text, more) => [{ channel: 'sms', provider, template: { text }, ...more }];
    async function start(text, rows, more) {
      const audiences = [{ name: text, file: await tenant.upload(csvOf('phone', phones(rows))) }];
      await approveAll(
        tenant,
        await tenant.configure({
          audiences,
          rules: [{ name: text, audience: text, schedule: 'now', send: send(text, more) }],
        }),
      );
      await until(`${text} sends`, () => gateway.received.some((message) => message.text === text));
    }
    tenants.push({ ...tenant, send, start, stop: (rule) => tenant.api('rules.stop', { name: rule }) });
  }
  /** The part of the next so many messages that have this text. */
  async function partOf(text, count) {
    const from = gateway.received.length;
    await until(`${count} more have come`, () => gateway.received.length >= from + count);
    return gateway.received.slice(from, from + count).filter((message) => message.text === text).length / count;
  }
  return {
    operator,
    gateway,
    provider,
    a: tenants[0],
    b: tenants[1],
    partOf,
    change: (fields) => operator.configure(putProvider(fields)),
  };
}

function perSecond({ requests }, text) {
  const own = requests.filter(({ messages }) => messages[0].text === text);
  return (own.slice(1).flatMap(({ messages }) => messages).length / (own.at(-1).at - own[0].at)) * 1000;
}

test('busy tenants share a rate by their guarantees, a change applies at once, and direct messages pass bulk', async () => {
  const { gateway, a, b, partOf, change } = await setUp((one, two) => ({
    rate: 400,
    guarantees: { [one]: 50, [two]: 150 },
  }));
  await Promise.all([a.start('a', 20_000), b.start('b', 20_000)]);
  // While a lane's consumers are still joining, its tenant can't use its share.
  const settlesAt = (part) =>
    until(`a has ${part} of the rate`, async () => Math.abs((await partOf('a', 1200)) - part) < 0.05, 20_000);
  await settlesAt(0.25);
  await change((one, two) => ({ rate: 400, guarantees: { [one]: 300, [two]: 100 } }));
  await settlesAt(0.75);

  await approveAll(a, await a.configure({ scenes: [{ name: 'order', transactional: true, send: a.send('direct') }] }));
  const { recipients } = await a.api('messages.send', {
    event: 'order',
    to: phones(400).map((number) => ({ phone: number })),
  });
  await finalStatus(a, recipients.at(-1).messages[0].id);
  await Promise.all([a.stop('a'), b.stop('b')]);
  const texts = gateway.received.map(({ text }) => text);
  const between = Object.groupBy(texts.slice(texts.indexOf('direct'), texts.lastIndexOf('direct')), (text) => text);
  expect(between.a?.length ?? 0).toBeLessThan(100);
  expect(between.b.length).toBeGreaterThan(50);
});

test.concurrent('without lending a tenant keeps to its guarantee, and a task keeps to its own rate', async () => {
  const { gateway, a, b } = await setUp((one) => ({ rate: 1000, lending: false, guarantees: { [one]: 100 } }));
  await Promise.all([a.start('a', 300), b.start('b', 150, { rate: 50 })]);
  await until('all have come', () => gateway.received.length === 450);
  expect(perSecond(gateway, 'a')).toBeLessThan(110);
  expect(perSecond(gateway, 'b')).toBeLessThan(55);
});

test.concurrent('a throttle that one process meets holds the other too', async () => {
  let throttledAt = 0;
  const { gateway, a } = await setUp(
    () => ({ rate: 200 }),
    () => {
      if (throttledAt || gateway.received.length < 300) return undefined;
      throttledAt = performance.now();
      return { status: 429, headers: { 'retry-after': '3' } };
    },
  );
  await a.start('a', 1000);
  await until('all have come', () => gateway.received.length === 1000);
  expect(gateway.requests.filter(({ at }) => at > throttledAt + 1500 && at < throttledAt + 2900)).toEqual([]);
});

test.concurrent('a lane gains partitions while it sends', async () => {
  const { operator, gateway, provider, a } = await setUp(() => ({ rate: 100 }));
  await approveAll(a, await a.configure({ scenes: [{ name: 'order', send: a.send('direct') }] }));
  await a.start('a', 400);
  const grow = (partitions) => operator.cli(['lanes', 'grow', a.name, provider, '--partitions', String(partitions)]);
  expect((await grow(8)).exitCode).toBe(0);
  expect((await grow(7)).stderr).toContain('has 8 partitions');
  const lanes = (await operator.api('lanes.list', {}))
    .filter(({ tenant }) => tenant === a.name)
    .sort((x, y) => x.direct - y.direct);
  expect(lanes).toMatchObject([
    { direct: false, partitions: 8 },
    { direct: true, partitions: 6 },
  ]);

  const admin = new kafkajs.Kafka({ brokers: fanfare.platform.settings.KAFKA_BROKERS, logLevel: 0 }).admin();
  await admin.connect();
  await until('Kafka has them', async () => (await admin.fetchTopicOffsets(lanes[0].topic)).length === 8, 60_000, 200);
  await admin.disconnect();
  await a.closed((await a.api('tasks.list', {}))[0].id);
  expect(gateway.addresses().sort()).toEqual(phones(400));
});
