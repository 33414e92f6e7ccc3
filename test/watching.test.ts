import { readFile } from 'node:fs/promises';
import { text } from 'node:stream/consumers';
import getPort from 'get-port';
import PostalMime from 'postal-mime';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { startChannels } from './support/channels.ts';
import { csvOf, phone, phones, useFanfare } from './support/fanfare.ts';
import { serve } from './support/installation.ts';
import { until } from './support/processes.ts';
import { callBack, funnelOf, SECRET } from './support/receipts.ts';
import { startRelay, startService } from './support/vendors.ts';

const [relay, collector, monitor] = [
  await startRelay(),
  await startService(() => ({ body: {} })),
  await startService(),
];
const fanfare = useFanfare({
  FANFARE_ALLOWED_NETWORKS: '127.0.0.1/32',
  FANFARE_NOTICE_URL: relay.url,
  FANFARE_HEARTBEAT_URL: monitor.url,
  FANFARE_SWEEP_EVERY: '1s',
  OTEL_EXPORTER_OTLP_ENDPOINT: collector.url,
  OTEL_BSP_SCHEDULE_DELAY: '200',
});
const deployed = (name) => readFile(new URL(`../infra/deploy/${name}`, import.meta.url), 'utf8');
const alertsTo = (service) => service.requests.flatMap(({ json }) => json.data.alerts);

test.concurrent('one trace runs from the API through the workflows and Kafka to the provider', async ({ expect }) => {
  const { tenant, leg } = await startChannels(fanfare);
  const audiences = [{ name: 'all', file: await tenant.upload(csvOf('phone', phones(3))) }];
  const { approvals } = await tenant.configure({
    audiences,
    rules: [{ name: 'sale', audience: 'all', schedule: 'now', send: [leg('sms', 'Hi')] }],
  });
  const traceId = crypto.randomUUID().replaceAll('-', '');
  await fetch(`${fanfare.env.FANFARE_URL}/v1/approvals/${approvals[0].id}/approve`, {
    method: 'POST',
    headers: { authorization: `Bearer ${tenant.token}`, traceparent: `00-${traceId}-${'1'.repeat(16)}-01` },
  });
  const spans = () =>
    collector.requests
      .flatMap(({ json }) => json.resourceSpans.flatMap(({ scopeSpans }) => scopeSpans.flatMap((scope) => scope.spans)))
      .filter((span) => span.traceId === traceId);
  function pathTo(name) {
    const path = [];
    for (
      let span = spans().find((one) => one.name === name);
      span;
      span = spans().find(({ spanId }) => spanId === span.parentSpanId)
    )
      path.unshift(span.name);
    return path.join(' > ');
  }
  await expect
    .poll(() => pathTo('call provider'), { timeout: 60_000 })
    .toBe('approvals.approve > feed batch > send batch > call provider');
  for (const name of ['rule workflow: ensurePlans', 'plan workflow: shardAudience', 'task workflow: advanceTask'])
    await expect.poll(() => pathTo(name), { timeout: 60_000 }).toBe(`approvals.approve > ${name}`);
  expect(JSON.stringify(spans())).not.toContain(phone(0).slice(1));
});

test.concurrent('metrics count by bounded labels, and each one that the dashboard and the alert rules name exists', async () => {
  const { tenant, sms, named, leg, launch } = await startChannels(fanfare, { receipts: { secret: SECRET } });
  await tenant.api('suppressions.add', { channel: 'sms', addresses: [phone(0)] });
  const { sms: id } = await launch(csvOf('phone', phones(4)), [leg('sms', 'Hi')]);
  await tenant.closed(id);
  await callBack(fanfare.env.FANFARE_URL, named('sms'), [{ id: sms.received[0].id, type: 'delivered' }]);
  await funnelOf(tenant, id, { delivered: 1 });

  const metrics = await text(await tenant.api('metrics.get', {}));
  const labels = `tenant="${tenant.name}",channel="sms",provider="${named('sms')}"`;
  expect(metrics.split('\n')).toEqual(
    expect.arrayContaining([
      `fanfare_messages_total{${labels},outcome="sent",node="",reason=""} 3`,
      `fanfare_messages_total{${labels},outcome="skipped",node="opt-outs",reason="opted-out"} 1`,
      `fanfare_receipts_total{${labels},type="delivered"} 1`,
      `fanfare_receipts_outstanding{provider="${named('sms')}"} 2`,
    ]),
  );
  expect(metrics).not.toMatch(new RegExp(`${id}|"sale"`));
  const queries = [
    ...JSON.parse(await deployed('grafana-dashboard.json')).panels.flatMap(({ targets }) => targets),
    ...parse(await deployed('prometheus-alerts.yaml')).groups.flatMap(({ rules }) => rules),
  ];
  const wanted = new Set(queries.flatMap(({ expr }) => expr.match(/fanfare_\w+/g) ?? []));
  expect(wanted.size).toBeGreaterThan(10);
  for (const name of wanted) expect(metrics).toContain(`# TYPE ${name} `);
});

test.concurrent('alerts go grouped by email, SMS and webhook past a held lane, remind until acknowledged, and resolve', async () => {
  const { tenant, spare, named, leg, launch } = await startChannels(fanfare, { sms: () => ({ status: 400 }) });
  const pager = await startService();
  const routes = [
    {
      name: 'duty',
      email: [`${tenant.name}@example.com`],
      sms: { provider: named('spare'), to: [phone(7)] },
      webhook: pager.url,
    },
  ];
  const rules = (above) => [
    { name: 'failures', severity: 'P1', measure: 'failure-rate', above, minimum: 5 },
    { name: 'any', severity: 'P3', measure: 'failed', above },
  ];
  await tenant.closed((await launch(csvOf('phone', phones(5)), [leg('sms', 'Hi')])).sms);
  await tenant.api('holds.add', { scope: 'provider', name: named('spare') });
  await tenant.configure({ alertRoutes: routes, alertRules: rules(1) });

  const mail = await PostalMime.parse(
    (await until('it is mailed', () => relay.received.find(({ to }) => to === routes[0].email[0]))).raw,
  );
  expect(mail.subject).toBe('Fanfare: P1 failures, P3 any');
  expect(mail.text).toMatch(
    /What happened: failure-rate is 100% over the last 1h, above 1%\nWhere to look: fanfare reports reasons.*\nWhat to do: Pause/,
  );
  await until('the others have come', () => spare.received.length === 1 && pager.requests.length === 1);
  expect(spare.received).toMatchObject([
    { to: phone(7), text: expect.stringMatching(/^Fanfare P1 failures: .*and 1 more/) },
  ]);

  const [{ id }] = alertsTo(pager);
  const age = () => fanfare.query("update alerts set told_at = now() - interval '16 minutes' where id = $1", id);
  await until('it reminds', async () => (await age()) && alertsTo(pager).length > 2, 60_000, 1500);
  await expect((await fanfare.tenant()).api('alerts.acknowledge', { id })).rejects.toMatchObject({ code: 'not-found' });
  expect(await tenant.api('alerts.acknowledge', { id })).toMatchObject({ acknowledgedBy: 'operator' });
  await age();
  const times = async () =>
    (
      await fanfare.query(
        "select seen_at, told_at < now() - interval '15 minutes' as silent from alerts where id = $1",
        id,
      )
    )[0];
  const aged = new Date();
  await until('it was looked at again', async () => (await times()).seen_at - aged > 1500);
  expect((await times()).silent).toBe(true);

  await tenant.configure({ alertRules: rules(100) });
  await until('both are resolved', () => alertsTo(pager).filter(({ resolvedAt }) => resolvedAt).length === 2);
  expect((await tenant.api('alerts.list', {})).filter(({ platform }) => !platform)).toEqual([]);
  await tenant.api('holds.release', { scope: 'provider', name: named('spare') });
  await expect(
    (await tenant.member('admin')).configure({ alertRoutes: [{ name: 'spy', platform: true, webhook: pager.url }] }),
  ).rejects.toThrow('Only the platform operator');
});

test.concurrent('a fall counts only against yesterday and last week both', async () => {
  async function tenantThatSent(yesterday, lastWeek) {
    const { tenant, leg, launch } = await startChannels(fanfare);
    const { id } = await tenant.closed((await launch(csvOf('phone', phones(1)), [leg('sms', 'Hi')])).sms);
    for (const [ago, count] of [
      ['0 days', 99],
      ['1 day', yesterday],
      ['7 days', lastWeek],
    ])
      await fanfare.query(
        "insert into task_counts (tenant_id, task_id, outcome, reason, at, count) select tenant_id, id, 'sent', '', now() - $2::interval - interval '40 minutes', $3 from tasks where id = $1",
        id,
        ago,
        count,
      );
    await tenant.configure({ alertRules: [{ name: 'volume', measure: 'sent', falls: 50 }] });
    return async () => (await tenant.api('alerts.list', {})).filter(({ platform }) => !platform);
  }
  const weekend = await tenantThatSent(1000, 120);
  const fallen = await tenantThatSent(1000, 900);
  await until('it is raised', async () => (await fallen()).length > 0, 60_000, 300);
  expect((await fallen())[0].what).toMatch(
    /^sent is (99|100) over the last 1h, against 1000 yesterday and 900 last week$/,
  );
  expect(await weekend()).toEqual([]);
});

test('with Kafka, Temporal and the pipeline gone, the operator is told and the heartbeat stops', async () => {
  const [tenant, pager] = [await fanfare.tenant(), await startService()];
  await tenant.configure({ alertRoutes: [{ name: 'duty', platform: true, severities: ['P1'], webhook: pager.url }] });
  await until('the heart beats', () => monitor.requests.length > 0);
  await fanfare.serve.stop();
  const [beats, nowhere] = [monitor.requests.length, `127.0.0.1:${await getPort()}`];
  await serve({ ...fanfare.env, KAFKA_BROKERS: nowhere, TEMPORAL_ADDRESS: nowhere }, 'api');
  const told = (name) => alertsTo(pager).find((alert) => alert.name === name);
  await until('both are told of', () => told('server-down') && told('role-down'));
  expect([told('server-down').what, told('role-down').what]).toEqual([
    'Temporal is unreachable; Kafka is unreachable',
    'no process runs the pipeline role',
  ]);
  expect(monitor.requests.length).toBe(beats);
  await tenant.api('alertRoutes.delete', { name: 'duty' });
});
