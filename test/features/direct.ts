import { describe, expect, test } from 'vitest';
import { createClient } from '../../schema/operations/client.ts';
import { approveAll, finalStatus, startChannels } from '../support/channels.ts';
import { outcomes, phone, phones } from '../support/fanfare.ts';
import { until } from '../support/processes.ts';
import { fanfare } from './shared.ts';

const later = (seconds) => new Date(Date.now() + seconds * 1000).toISOString();
const idOf = ({ recipients }) => recipients[0].messages[0].id;

async function setUp(scene = {}, answers = {}) {
  const setting = await startChannels(fanfare, answers);
  const { tenant, leg } = setting;
  const put = (fields) =>
    tenant.configure({
      scenes: [{ name: 'order', transactional: true, send: [leg('sms', 'Order {{ number }}')], ...fields }],
    });
  await approveAll(tenant, await put(typeof scene === 'function' ? scene(setting) : scene));
  const send = (fields) =>
    tenant.api('messages.send', { event: 'order', to: { phone: phone(0) }, data: { number: 1 }, ...fields });
  return { ...setting, put, send };
}

describe.concurrent('direct messages', () => {
  test('good recipients get theirs, with their own data, and bad ones are reported one by one', async () => {
    const template = { text: '{{ name }}: order {{ number }}', variables: { number: { type: 'number' } } };
    const { tenant, sms, send } = await setUp(({ leg }) => ({ send: [leg('sms', template)] }));
    await tenant.api('contacts.upsert', { contacts: [{ id: 'c1', phone: phone(1), attributes: { name: 'Ann' } }] });
    const named = { data: { name: 'Bo' } };
    const answer = await send({
      country: 'NL',
      data: { number: 7, phone: phone(9) },
      to: [
        { contact: 'c1' },
        { phone: '06-10000002', data: { name: 'Bo', number: 8 } },
        { contact: 'nobody' },
        { phone: '12', ...named },
        { email: 'a@example.com', ...named },
        { phone: '+31610000002', ...named },
        { phone: phone(3) },
        { phone: phone(4), data: { name: 'Bo', number: 'seven' } },
        { phone: phone(5), timeZone: 'Mars/Base', ...named },
      ],
    });
    expect(answer.recipients.map(({ error }) => error?.code)).toEqual([
      undefined,
      undefined,
      'unknown-contact',
      'invalid-address',
      'no-address',
      'duplicate',
      'missing-placeholder',
      'invalid-placeholder',
      'invalid-time-zone',
    ]);
    const status = await finalStatus(tenant, idOf(answer));
    expect(status).toMatchObject({
      rule: 'scene.order',
      outcome: 'sent',
      address: phone(1),
      attempts: [{ result: 'sent' }],
    });
    expect(sms.received.map(({ id, to, text }) => [id, to, text])).toEqual([
      [idOf(answer), phone(1), 'Ann: order 7'],
      [answer.recipients[1].messages[0].id, '+31610000002', 'Bo: order 8'],
    ]);
    expect(outcomes(await tenant.rows(status.task))).toEqual(['sent', 'sent']);
    const workflows = `FanfareTenant = '${tenant.name}' and WorkflowType != 'approval'`;
    expect((await fanfare.platform.temporal.client.workflow.count(workflows)).count).toBe(0);

    await expect(send({ to: {} })).rejects.toMatchObject({
      code: 'no-recipient',
      particulars: { recipients: [{ error: { code: 'no-address' } }] },
    });
    await expect(send({ event: 'other' })).rejects.toMatchObject({ code: 'unknown-event' });
    await expect(send({ to: phones(1001).map((number) => ({ phone: number })) })).rejects.toMatchObject({
      code: 'invalid',
    });
    await expect(send({ expiresAt: later(-1) })).rejects.toThrow('expiresAt');
    const { stdout } = await tenant.cli([
      'messages',
      'send',
      'order',
      '--to',
      '{contact: c1}',
      '--data',
      '{number: 9}',
      '--json',
    ]);
    expect((await finalStatus(tenant, idOf(JSON.parse(stdout)))).outcome).toBe('sent');
  });

  test('a repeated key gives the same ids, also at the same moment, and another body is refused', async () => {
    const { tenant, sms, send } = await setUp();
    const post = (data) =>
      fetch(`${fanfare.env.FANFARE_URL}/v1/messages`, {
        method: 'POST',
        headers: { authorization: `Bearer ${tenant.token}`, 'Idempotency-Key': 'k' },
        body: JSON.stringify({ event: 'order', to: { phone: phone(0) }, data }),
      });
    const responses = await Promise.all(
      Array.from({ length: 20 }, (_, at) => post(at % 2 ? { number: 1, x: 2 } : { x: 2, number: 1 })),
    );
    expect(new Set(responses.map(({ status }) => status))).toEqual(new Set([202]));
    const ids = new Set((await Promise.all(responses.map((response) => response.json()))).map(idOf));
    expect(ids.size).toBe(1);
    expect((await post({ number: 2 })).status).toBe(409);
    await expect(send({ idempotencyKey: 'k' })).rejects.toMatchObject({ code: 'key-reused' });

    const burst = await Promise.all(
      phones(300).map((number, at) => send({ to: { phone: number }, idempotencyKey: `k${at}` })),
    );
    await tenant.api('scenes.delete', { name: 'order' });
    await expect(send()).rejects.toMatchObject({ code: 'unknown-event' });
    expect(ids).toContain(idOf(await (await post({ number: 1, x: 2 })).json()));
    const [{ id }] = await tenant.api('tasks.list', {});
    expect(await tenant.closed(id)).toMatchObject({ state: 'completed', counts: { sent: 301 } });
    expect(sms.received.map((message) => message.id).sort()).toEqual([...ids, ...burst.map(idOf)].sort());
    expect(idOf(await (await setUp()).send({ idempotencyKey: 'k' }))).not.toBe([...ids][0]);
  });

  test('only an approved version is sent, and a pause or a hold queues messages, of which stale and cancelled ones never go', async () => {
    const { tenant, sms, send, put, leg } = await setUp();
    const edit = await put({ send: [leg('sms', 'New {{ number }}')] });
    expect((await tenant.api('approvals.get', { id: edit.approvals[0].id })).samples).toMatchObject([
      { text: 'New [number]' },
    ]);
    await tenant.configure({ scenes: [{ name: 'new', send: [leg('sms', 'Unseen')] }] });
    await expect(send({ event: 'new' })).rejects.toMatchObject({ code: 'not-approved' });
    await finalStatus(tenant, idOf(await send()));

    await tenant.api('rules.pause', { name: 'scene.order' });
    await approveAll(tenant, edit);
    const expiresAt = later(1);
    const [kept, stale, cancelled] = [await send({ data: { number: 2 } }), await send({ expiresAt }), await send()].map(
      idOf,
    );
    expect(await tenant.api('messages.cancel', { id: cancelled })).toMatchObject({
      outcome: 'skipped',
      reason: 'cancelled',
    });
    await tenant.api('holds.add', { scope: 'provider', name: `${tenant.name}-sms` });
    await tenant.api('rules.resume', { name: 'scene.order' });
    await until('it is stale', () => Date.now() > Date.parse(expiresAt));
    expect(sms.received.length).toBe(1);
    await tenant.api('holds.release', { scope: 'provider', name: `${tenant.name}-sms` });

    const { task } = await finalStatus(tenant, kept);
    await tenant.task(task, ({ counts }) => counts.pending === 0);
    expect(outcomes(await tenant.rows(task))).toEqual(['sent', 'skipped expired', 'skipped cancelled']);
    for (const id of [kept, stale])
      await expect(tenant.api('messages.cancel', { id })).rejects.toMatchObject({ code: 'not-waiting' });
    await tenant.api('tasks.stop', { id: task });
    expect((await finalStatus(tenant, idOf(await send({ data: { number: 3 } })))).task).not.toBe(task);
    expect(sms.received.map(({ text }) => text)).toEqual(['Order 1', 'New 2', 'New 3']);
  });

  test('a message waits for its send time, also when one beside it is cancelled, and shows each attempt', async () => {
    let requests = 0;
    const { tenant, sms, send } = await setUp(
      {},
      { sms: () => (++requests < 3 ? { status: 502 } : undefined), idempotent: true },
    );
    const sendAt = later(3);
    const { recipients } = await send({ sendAt, to: phones(2).map((number) => ({ phone: number })) });
    const [first, second] = recipients.map(({ messages }) => messages[0].id);
    expect(await tenant.api('messages.get', { id: first })).toMatchObject({ outcome: 'pending', waitsUntil: sendAt });
    await tenant.api('messages.cancel', { id: second });
    const { attempts } = await finalStatus(tenant, first);
    expect(attempts.map(({ result }) => result)).toEqual(['no-answer', 'no-answer', 'sent']);
    expect(attempts[0].at >= sendAt).toBe(true);
    expect(sms.addresses()).toEqual([phone(0)]);
  });

  test('of messages that are cancelled as they leave, each is either refused or never sent', async () => {
    const { tenant, sms, send } = await setUp({}, { rate: 40 });
    const ids = (await send({ to: phones(60).map((number) => ({ phone: number })) })).recipients.map(
      ({ messages }) => messages[0].id,
    );
    await until('the first has left', () => sms.received.length > 0);
    const cancelled = await Promise.all(
      ids.map(
        (id, at) =>
          at % 3 > 0 &&
          tenant.api('messages.cancel', { id }).then(
            () => true,
            () => false,
          ),
      ),
    );
    const { task } = await tenant.api('messages.get', { id: ids[0] });
    await tenant.task(task, ({ counts }) => counts.pending === 0);
    expect(cancelled).toContain(true);
    expect(sms.received.map(({ id }) => id).sort()).toEqual(ids.filter((_, at) => !cancelled[at]));
  });

  test('marketing ones pass opt-outs and caps, however close together they come', async () => {
    const { tenant, sms, send } = await setUp({ transactional: false });
    await tenant.configure({ caps: [{ name: 'few', scene: 'order', max: 2, per: 'week' }] });
    await tenant.api('suppressions.add', { channel: 'sms', addresses: [phone(1)] });
    const ids = (await Promise.all([0, 0, 0, 0, 1].map((row) => send({ to: { phone: phone(row) } })))).map(idOf);
    const ended = await Promise.all(ids.map((id) => finalStatus(tenant, id)));
    expect(ended.map(({ reason }) => reason ?? 'sent').sort()).toEqual([
      'frequency-cap',
      'frequency-cap',
      'opted-out',
      'sent',
      'sent',
    ]);
    expect(sms.received.length).toBe(2);
  });

  test('large requests that come together are all stored, and one past 16 MB is refused', async () => {
    const { send } = await setUp();
    const to = (count) => phones(count).map((number) => ({ phone: number }));
    const fields = { data: { number: 'x'.repeat(60_000) }, sendAt: later(3600) };
    const answers = await Promise.all([1, 2, 3, 4].map(() => send({ ...fields, to: to(50) })));
    expect(new Set(answers.map(idOf)).size).toBe(4);
    await expect(send({ data: { number: ['x'.repeat(9 << 20)] }, to: to(1000) })).rejects.toMatchObject({
      code: 'too-large',
    });
  });

  test('an erasure finds an address that no channel uses, and opts out the others beside it', async () => {
    const { tenant, send } = await setUp();
    const waiting = idOf(await send({ to: { phone: phone(1), email: 'Ann@Example.com' }, sendAt: later(3600) }));
    await tenant.api('people.erase', { person: 'ann@example.com' });
    expect((await finalStatus(tenant, waiting)).reason).toBe('cancelled');
    await until(
      'the phone is opted out',
      async () => (await tenant.api('suppressions.list', { channel: 'sms' })).length === 1,
    );
  });

  test('past the backlog a request gets 429 with Retry-After, and nothing of it is kept', async () => {
    const { tenant, send } = await setUp();
    const to = phones(1000).map((number) => ({ phone: number }));
    for (let request = 0; request < 3; request++) await send({ to, sendAt: later(3600) });
    const response = await fetch(`${fanfare.env.FANFARE_URL}/v1/messages`, {
      method: 'POST',
      headers: { authorization: `Bearer ${tenant.token}` },
      body: JSON.stringify({ event: 'order', to: to[0], data: { number: 1 } }),
    });
    expect([response.status, response.headers.get('retry-after'), (await response.json()).error.code]).toEqual([
      429,
      '10',
      'backlog-full',
    ]);
    const [{ id, counts }] = await tenant.api('tasks.list', {});
    expect(counts.audience).toBe(3000);
    await tenant.api('tasks.stop', { id });
    expect((await tenant.closed(id)).counts.skipped).toBe(3000);
  });

  test("a person's direct messages and inbox are exported, and erased along with what still waits", async () => {
    const { tenant, send } = await setUp(({ leg }) => ({
      send: [leg('sms', '{{ number }}'), leg('inbox', '{{ number }}')],
    }));
    await tenant.api('contacts.upsert', {
      contacts: [
        { id: 'gone', phone: phone(1) },
        { id: 'stays', phone: phone(2) },
      ],
    });
    const to = [{ contact: 'gone', data: { number: 'hush' } }, { contact: 'stays' }];
    for (const { messages } of (await send({ to })).recipients)
      for (const { id } of messages) await finalStatus(tenant, id);
    const waiting = idOf(await send({ to: to[0], sendAt: later(3600) }));
    expect(await tenant.api('people.export', { person: 'gone' })).toMatchObject({
      inbox: [{ text: 'hush' }],
      directRows: { length: 4 },
      messages: { length: 2 },
    });

    await tenant.api('people.erase', { person: 'gone' });
    expect((await finalStatus(tenant, waiting)).reason).toBe('cancelled');
    await tenant.api('scenes.delete', { name: 'order' });
    await until('the erasure has closed', async () => (await tenant.api('erasures.list', {}))[0].closedAt, 60_000, 200);
    const stored = async (table) =>
      JSON.stringify(
        await fanfare.query(
          `select * from ${table} where tenant_id = (select id from tenants where name = $1)`,
          tenant.name,
        ),
      );
    for (const table of ['batches', 'message_details', 'inbox_messages']) {
      expect(await stored(table), table).not.toMatch(new RegExp(`hush|gone|${phone(1).slice(1)}`));
      expect(await stored(table), table).toContain('stays');
    }
  });
});

test.concurrent("an app reads one person's inbox with that person's token, and marks it", async () => {
  const { tenant, leg } = await startChannels(fanfare);
  const rule = (name, fields) => ({
    name,
    audience: 'all',
    schedule: 'now',
    send: [leg('inbox', { subject: name, text: 'Hi {{ name }}' }, fields)],
  });
  const audiences = [
    { name: 'all', file: await tenant.upload('contact_id,name\nann lee,Ann\nbob,<b>Bob\nann lee,Again') },
  ];
  await tenant.configure({ audiences });
  const apps = {};
  for (const contact of ['ann lee', 'bob'])
    apps[contact] = createClient(fanfare.env.FANFARE_URL, (await tenant.api('inboxes.token', { contact })).token);
  for (const one of [rule('first'), rule('brief', { keepFor: '1ms' }), rule('second')]) {
    await approveAll(tenant, await tenant.configure({ rules: [one] }));
    const { id } = await until(
      'it has a task',
      async () => (await tenant.api('tasks.list', { rule: one.name }))[0],
      60_000,
      150,
    );
    expect((await tenant.closed(id)).counts).toMatchObject({ sent: 2, skipped: 1 });
  }

  const ann = apps['ann lee'];
  expect(await ann('inbox.count', {})).toEqual({ unread: 2 });
  expect((await tenant.api('inboxes.get', { contact: 'ann lee' })).messages).toMatchObject([
    { deliveredAt: null },
    { deliveredAt: null },
  ]);
  const { messages } = await ann('inbox.list', { limit: 1 });
  expect(messages).toMatchObject([
    { subject: 'second', text: 'Hi Ann', deliveredAt: expect.any(String), readAt: null },
  ]);
  await expect(apps.bob('inbox.read', { id: messages[0].id })).rejects.toMatchObject({ code: 'not-found' });
  expect(await ann('inbox.read', { id: messages[0].id })).toEqual({ unread: 1 });
  expect((await ann('inbox.list', { state: 'unread' })).messages).toMatchObject([{ subject: 'first' }]);
  expect([await ann('inbox.readAll', {}), await apps.bob('inbox.count', {})]).toEqual([{ unread: 0 }, { unread: 2 }]);

  await expect(ann('tasks.list', {})).rejects.toMatchObject({ code: 'unauthenticated' });
  const { token, expiresAt } = await tenant.api('inboxes.token', { contact: 'bob', expiresIn: '1ms' });
  await until('it has expired', () => Date.now() > Date.parse(expiresAt));
  await expect(createClient(fanfare.env.FANFARE_URL, token)('inbox.count', {})).rejects.toMatchObject({
    code: 'unauthenticated',
  });
  const preflight = await fetch(`${fanfare.env.FANFARE_URL}/v1/inbox`, {
    method: 'OPTIONS',
    headers: { origin: 'https://shop.example.com' },
  });
  expect(preflight.headers.get('access-control-allow-headers')).toContain('authorization');

  await tenant.api('people.erase', { person: 'bob' });
  expect(await apps.bob('inbox.count', {})).toEqual({ unread: 0 });
});
