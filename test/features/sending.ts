import PostalMime from 'postal-mime';
import { expect, onTestFinished, test } from 'vitest';
import { detailsTopic } from '../../schema/kafka/topics.ts';
import { csvOf, mailboxes, outcomes, phone, phones } from '../support/fanfare.ts';
import { until } from '../support/processes.ts';
import { refusal, startGateway, startRelay } from '../support/vendors.ts';
import { fanfare } from './shared.ts';

test.concurrent('every row of an untidy file ends with an outcome and a reason', async () => {
  const tenant = await fanfare.tenant();
  const gateway = await startGateway();
  await tenant.api('suppressions.add', { channel: 'sms', addresses: ['0031 6 1000 0005'] });
  const csv = [
    '\uFEFFWinter list;;',
    '',
    ' Phone ;Name;Notes',
    '+31610000001;"Lee; <Ann>";',
    '06-1000 0002;René;"two',
    'lines"',
    '+31 (0)6 1000 0001;Twin;',
    '3.16100E+10;Rounded;',
    ';Nobody;',
    '+31610000004;;',
    '+31610000005;Gone;',
    '+31610000006;Too;many;values',
    '=1+1;Formula;',
  ].join('\r\n');
  const task = await tenant.deliver({ csv, provider: { url: gateway.url }, audience: { country: 'NL' } });

  expect(gateway.received.map(({ to, text }) => [to, text])).toEqual([
    ['+31610000001', 'Hi Lee; <Ann>'],
    ['+31610000002', 'Hi René'],
  ]);
  const rows = await tenant.rows(task.id);
  expect(rows.map(({ line, address, outcome, reason }) => [line, address, outcome, reason].join(' ').trim())).toEqual([
    '4 +31610000001 sent',
    '5 +31610000002 sent',
    '7 +31610000001 skipped duplicate',
    '8 3.16100E+10 skipped invalid-address',
    '9  skipped no-address',
    '10 +31610000004 skipped missing-placeholder',
    '11 +31610000005 skipped opted-out',
    '12 +31610000006 skipped bad-row',
    "13 '=1+1 skipped invalid-address",
  ]);
  expect(rows[3].detail).toMatch(/^line 8: a spreadsheet rounded it/);
  expect(rows.slice(0, 2).map(({ id }) => id)).toEqual(gateway.received.map(({ id }) => id));
  expect(task.transitions.map(({ state }) => state).join(' ')).toBe(
    'scheduled preparing awaiting-audience sharding ready sending completed',
  );
});

test('duplicates are found across shards and parts, and the first row wins', async () => {
  const tenant = await fanfare.tenant();
  const gateway = await startGateway();
  const audience = phones(30_000);
  const task = await tenant.deliver({
    csv: csvOf('phone', [...audience, ...audience]),
    provider: { url: gateway.url },
  });
  expect(task.reasons).toEqual([{ outcome: 'skipped', reason: 'duplicate', count: 30_000 }]);
  expect(gateway.received.map(({ to, text }) => `${to} ${text}`).sort()).toEqual(
    audience.map((to, row) => `${to} Hi N${row}`),
  );
});

test.concurrent('an email has both parts, and its one-click link opts the reader out', async () => {
  const tenant = await fanfare.tenant();
  const relay = await startRelay();
  const options = {
    csv: 'email,name\nann@example.com,<b>安</b>\nbob@example.com,Bob',
    provider: { url: relay.url, concurrency: 1 },
  };
  await tenant.deliver({ ...options, template: { subject: 'For {{ name }}' } });

  const mail = await PostalMime.parse(relay.received[0].raw);
  const header = (key) => mail.headers.find((found) => found.key === key).value;
  expect(mail.subject).toBe('For <b>安</b>');
  expect(header('list-unsubscribe-post')).toBe('List-Unsubscribe=One-Click');
  const link = header('list-unsubscribe').slice(1, -1);
  expect(mail.html.trim().replace(/ style="[^"]*"/g, '')).toBe(
    `<p>Hi &lt;b&gt;安&lt;/b&gt;</p><p><a href="${link}">Unsubscribe</a></p>`,
  );
  expect(mail.text.trim()).toBe(`Hi <b>安</b>\n\nUnsubscribe (${link})`);

  expect(await (await fetch(link)).text()).toContain('ann@example.com');
  expect((await fetch(link, { method: 'HEAD' })).status).toBe(200);
  expect((await fetch(link.slice(0, -3), { method: 'POST' })).status).toBe(404);
  expect(await tenant.api('suppressions.list', {})).toEqual([]);
  const body = new FormData();
  body.set('List-Unsubscribe', 'One-Click');
  expect((await fetch(link, { method: 'POST', body, redirect: 'error' })).status).toBe(200);

  const again = await tenant.deliver({ ...options, rule: 'again' });
  expect(outcomes(await tenant.rows(again.id))).toEqual(['skipped opted-out', 'sent']);
  const found = await tenant.api('messages.find', { address: 'ANN@example.com' });
  expect(found.map(({ rule, outcome }) => [rule, outcome])).toEqual([
    ['again', 'skipped'],
    ['sale', 'sent'],
  ]);
  expect(await tenant.api('messages.find', { providerId: 'Q1' })).toEqual([found[1]]);
});

test.concurrent('when 30 of 50 get a 454 at first, all 50 arrive once, after a back-off', async () => {
  const tenant = await fanfare.tenant();
  const audience = mailboxes(50);
  const refusedAt = new Map();
  const waits = [];
  const relay = await startRelay({
    onRecipient(address) {
      if (refusedAt.has(address)) waits.push(Date.now() - refusedAt.get(address));
      if (refusedAt.has(address) || refusedAt.size === 30) return undefined;
      refusedAt.set(address, Date.now());
      return refusal(454, '4.7.0 Try again later');
    },
  });
  const task = await tenant.deliver({ csv: csvOf('email', audience), provider: { url: relay.url } });
  expect(task.counts.sent).toBe(50);
  expect(relay.addresses().sort()).toEqual(audience.sort());
  expect(waits.length).toBe(30);
  expect(Math.min(...waits)).toBeGreaterThanOrEqual(200);
});

test.concurrent('neither 5.1.1 nor 5.7.1 is retried, and only the first is suppressed', async () => {
  const tenant = await fanfare.tenant();
  const asked = [];
  const refusals = { 'person0@example.com': '5.1.1 No such user', 'person1@example.com': '5.7.1 Refused by policy' };
  const relay = await startRelay({
    onRecipient: (address) => asked.push(address) && refusals[address] && refusal(550, refusals[address]),
  });
  const task = await tenant.deliver({ csv: csvOf('email', mailboxes(3)), provider: { url: relay.url } });
  expect(outcomes(await tenant.rows(task.id))).toEqual(['failed bad-address', 'failed rejected', 'sent']);
  expect(asked.sort()).toEqual(mailboxes(3));
  expect(await tenant.api('suppressions.list', {})).toMatchObject([
    { address: 'person0@example.com', reason: 'hard-bounce' },
  ]);
});

test.concurrent('a message fails once its attempts are used up, and doubt is never retried', async () => {
  const tenant = await fanfare.tenant();
  const replies = [
    { status: 503 },
    { status: 500, taken: true },
    { drop: true },
    { status: 400, body: 'no\0\tgood' },
    {},
  ];
  const gateway = await startGateway(([{ to }]) => replies[Number(to.at(-1))]);
  const task = await tenant.deliver({ csv: csvOf('phone', phones(5)), provider: { url: gateway.url, batchSize: 1 } });
  const rows = await tenant.rows(task.id);
  expect(outcomes(rows)).toEqual([
    'failed out-of-attempts',
    'unknown no-answer',
    'unknown no-answer',
    'failed rejected',
    'sent',
  ]);
  expect(rows.map(({ attempts }) => attempts)).toEqual(['4', '1', '1', '1', '1']);
  expect(gateway.requests.length).toBe(8);
});

test.concurrent('doubt at a provider that deduplicates is retried, and never ends as failed', async () => {
  const tenant = await fanfare.tenant();
  const replies = { [phone(0)]: [{ status: 500 }, {}], [phone(1)]: [{ status: 500 }, { status: 400 }] };
  const gateway = await startGateway(([{ to }]) => replies[to].shift());
  const task = await tenant.deliver({
    csv: csvOf('phone', phones(2)),
    provider: { url: gateway.url, batchSize: 1, idempotent: true },
  });
  expect(outcomes(await tenant.rows(task.id))).toEqual(['sent', 'unknown rejected']);
  expect(new Set(gateway.requests.map(({ messages }) => messages[0].id)).size).toBe(2);
});

test('Retry-After is honoured, and costs no attempt', async () => {
  const tenant = await fanfare.tenant();
  const gateway = await startGateway(() =>
    gateway.requests.length === 1 ? { status: 429, headers: { 'retry-after': '2' } } : {},
  );
  const task = await tenant.deliver({
    csv: csvOf('phone', phones(3)),
    provider: { url: gateway.url, batchSize: 1, concurrency: 1 },
  });
  expect((await tenant.rows(task.id)).map(({ attempts }) => attempts)).toEqual(['1', '1', '1']);
  expect(gateway.requests[1].at - gateway.requests[0].at).toBeGreaterThanOrEqual(1990);
});

test.concurrent('a server that allows few connections costs no attempt and no hold', async () => {
  const tenant = await fanfare.tenant();
  const relay = await startRelay({ maxClients: 2 });
  const task = await tenant.deliver({ csv: csvOf('email', mailboxes(300)), provider: { url: relay.url } });
  expect(new Set((await tenant.rows(task.id)).map(({ outcome, attempts }) => `${outcome} ${attempts}`))).toEqual(
    new Set(['sent 1']),
  );
  expect(relay.connections).toBe(2);
});

test.concurrent("an error that quotes a provider's secrets doesn't show them to the tenant", async () => {
  const tenant = await fanfare.tenant();
  const gateway = await startGateway((_, { url, headers }) => ({
    status: 404,
    body: `No ${url} for ${headers.authorization}`,
  }));
  const provider = { url: `${gateway.url}/hunter2hunter2?key=swordfish`, headers: { Authorization: 'Bearer sesame' } };
  const task = await tenant.deliver({ csv: csvOf('phone', phones(1)), provider });
  expect((await tenant.rows(task.id))[0].detail).toBe('HTTP 404 No /send/[secret]?key=[secret] for Bearer [secret]');
});

test.concurrent('a wrong password pauses the task, and mending it loses nobody', async () => {
  const tenant = await fanfare.tenant();
  const relay = await startRelay({
    authOptional: false,
    onAuth: ({ password }, _session, done) =>
      password === 'right' ? done(null, { user: 'shop' }) : done(refusal(535, '5.7.8 Bad login')),
  });
  const options = (password) => ({
    csv: csvOf('email', mailboxes(20)),
    provider: { url: relay.url, user: 'shop', password },
  });
  const id = await tenant.launch(options('wrong'));
  const paused = await tenant.task(id, ({ state }) => state === 'paused');
  expect(paused.cause).toContain('535 5.7.8 Bad login');

  expect((await tenant.apply(options('right'))).approvals).toEqual([]);
  await tenant.api('tasks.resume', { id });
  expect((await tenant.closed(id)).counts.sent).toBe(20);
});

test('outcomes reach the details topic with a trace header, and count once if they come again', async () => {
  const tenant = await fanfare.tenant();
  const gateway = await startGateway();
  const { kafka } = fanfare.platform;
  const options = { csv: csvOf('phone', phones(3)), provider: { url: gateway.url } };
  const { id } = await tenant.deliver(options);

  const records = [];
  const subscription = kafka.subscribe(detailsTopic, tenant.name, (received) => {
    records.push(...received.filter(({ value }) => value.includes(id)));
  });
  onTestFinished(subscription.stop);
  const record = await until('the record is read', () => records[0]);
  expect(record.headers.traceparent).toMatch(/^00-[0-9a-f]{32}-[0-9a-f]{16}-01$/);
  expect(JSON.parse(record.value).settlements).toEqual([
    { outcome: 'sent', attempts: 1, lines: [2, 3, 4], addresses: phones(3) },
  ]);

  // Without a key they go to every partition, so the next task's record is read after them.
  await kafka.publish(detailsTopic, [...Array(12).fill(record), ...Array(12).fill({ value: 'nonsense', headers: {} })]);
  await tenant.deliver({ ...options, rule: 'next' });
  expect((await tenant.api('tasks.get', { id })).counts).toMatchObject({ sent: 3, pending: 0 });
});
