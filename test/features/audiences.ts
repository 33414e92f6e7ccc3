import { Webhook } from 'standardwebhooks';
import { describe, expect, test } from 'vitest';
import { csvOf, inSeconds, outcomes, phone, phones } from '../support/fanfare.ts';
import { until } from '../support/processes.ts';
import { refusal, startGateway, startRelay, startService } from '../support/vendors.ts';
import { fanfare } from './shared.ts';

async function setUp(answer) {
  const [tenant, gateway] = [await fanfare.tenant(), await startGateway(answer)];
  return { tenant, gateway, provider: { url: gateway.url, batchSize: 1 } };
}

const callBack = async (url, body, type = 'application/json') => {
  const response = await fetch(url, {
    method: 'POST',
    headers: { 'content-type': type },
    body: typeof body === 'string' ? body : JSON.stringify(body),
  });
  return { status: response.status, ...(await response.json()) };
};

describe.concurrent('including and excluding', () => {
  test('a, b and c without b are a and c, however each list spells them', async () => {
    const { tenant, gateway, provider } = await setUp();
    await tenant.api('contacts.upsert', {
      contacts: [1, 3].map((row) => ({ phone: `+3161000000${row}`, attributes: { name: `C${row}` } })),
    });
    const audiences = [
      { name: 'list', file: await tenant.upload('Mobile,Name\n06-1000 0001,A\n0610000002,B'), country: 'NL' },
      { name: 'contacts', segment: { all: [] } },
      { name: 'gone', file: await tenant.upload('phone\n0031 6 1000 0002') },
    ];
    const audience = { include: ['list', 'contacts'], exclude: ['gone'] };
    const options = { provider, audience, also: { audiences } };
    const [{ id }] = (await tenant.apply({ ...options, rule: 'other' })).approvals;
    expect(await tenant.api('approvals.get', { id })).toMatchObject({ audienceRows: 2, covers: { length: 5 } });
    const task = await tenant.deliver(options);
    expect(task.counts).toMatchObject({ audience: 2, sent: 2 });
    expect(gateway.received.map(({ to, text }) => `${to} ${text}`).sort()).toEqual([
      '+31610000001 Hi A',
      '+31610000003 Hi C3',
    ]);

    // What a rule's audience includes is pinned too.
    const changed = await tenant.configure({ audiences: [{ name: 'contacts', segment: { tag: 'vip' } }] });
    expect(changed.approvals.map(({ rule }) => rule)).toEqual(['other', 'sale']);
  });

  test("an earlier task's recipients can be taken or left by their outcome, on another channel too", async () => {
    const { tenant, gateway, provider } = await setUp();
    const relay = await startRelay({
      onRecipient: (address) => (address.startsWith('b') ? refusal(550, '5.7.1 No') : undefined),
    });
    const csv = `email,phone,name\n${['a', 'b', 'c'].map((name, row) => `${name}@example.com,${phone(row)},${name}`).join('\n')}`;
    await tenant.api('suppressions.add', { channel: 'email', addresses: ['c@example.com'] });
    const mail = await tenant.deliver({ csv, provider: { url: relay.url } });

    await tenant.deliver({
      rule: 'failed',
      provider,
      audience: { include: [{ task: mail.id, outcomes: ['failed'] }] },
    });
    expect(gateway.addresses()).toEqual([phone(1)]);
    await tenant.deliver({
      rule: 'rest',
      provider,
      csv,
      audience: { exclude: [{ task: mail.id }, { rule: 'failed' }, { rule: 'rest' }] },
    });
    expect(gateway.addresses()).toEqual([phone(1), phone(2)]);
    const again = await tenant.closed((await tenant.api('rules.run', { name: 'rest' }))[0].id);
    expect(again).toMatchObject({ state: 'completed', counts: { audience: 0 } });

    const stranger = await fanfare.tenant();
    await expect(stranger.api('audiences.preview', { include: [{ task: mail.id }] })).rejects.toThrow(
      'there is no task',
    );
  });

  test('a task that goes first is excluded before it has started, also through another audience', async () => {
    const { tenant, provider } = await setUp();
    const also = { audiences: [{ name: 'contacted', include: [{ rule: 'first' }] }] };
    await tenant.launch({ rule: 'first', provider, csv: csvOf('phone', phones(2)), schedule: inSeconds(200) });
    const id = await tenant.launch({
      provider,
      also,
      csv: csvOf('phone', phones(3)),
      audience: { exclude: ['contacted'] },
      schedule: inSeconds(300),
    });
    expect((await tenant.task(id, ({ state }) => state === 'ready')).counts.audience).toBe(1);
    for (const task of await tenant.api('tasks.list', {})) await tenant.api('tasks.stop', { id: task.id });
  });

  test("an exclusion that can't be read stops the plan, rather than excluding nobody", async () => {
    const { tenant, gateway, provider } = await setUp();
    const also = {
      audiences: [{ name: 'gone', file: await tenant.upload('email,phone\na@example.com,06 1000 0002') }],
    };
    const task = await tenant.deliver({
      provider,
      also,
      csv: csvOf('phone', ['+31610000002']),
      audience: { exclude: ['gone'] },
    });
    expect(task).toMatchObject({
      state: 'failed',
      cause: expect.stringMatching(/line 2 of the audience gone .* no country code/),
    });
    expect(gateway.received).toEqual([]);
  });

  test.each([
    [
      [
        { name: 'a', include: ['b'] },
        { name: 'b', include: ['a'] },
      ],
      'includes or excludes itself',
    ],
    [[{ name: 'a', exclude: [] }], 'needs one of file, segment and service, or include'],
    [[{ name: 'a', include: ['b'] }], 'it needs the audience b'],
    [[{ name: 'a', segment: { all: [] }, exclude: [{ rule: 'wlecome' }] }], 'there is no rule named wlecome'],
  ])('audiences that make no sense are refused: %#', async (audiences, message) => {
    await expect((await fanfare.tenant()).configure({ audiences })).rejects.toThrow(message);
  });
});

describe.concurrent('an audience service', () => {
  async function ask(answer, rule = {}) {
    const setting = await setUp();
    const service = await startService(answer);
    const audience = { service: { url: `${service.url}/select`, selection: { city: 'Delft' } } };
    const id = await setting.tenant.launch({ provider: setting.provider, audience, ...rule });
    const request = await until('the service is asked', () => service.requests[0]);
    return { ...setting, service, id, request, callbackUrl: request.json.callbackUrl };
  }

  test('it gets a signed request, and answers with several files; a repeat changes nothing', async () => {
    const files = { '/1': csvOf('phone', phones(2)), '/2': `Name;Mobile\nLast;${phone(2)}\nTwice;${phone(0)}` };
    let busy = 1;
    const { tenant, gateway, service, id, request, callbackUrl } = await ask((path) => {
      if (path === '/moved') return { status: 302, headers: { location: '/2' } };
      return path === '/1' && busy-- > 0 ? { status: 503 } : { body: files[path] };
    });
    const { secret } = await tenant.api('secret.get', {});
    expect(new Webhook(secret).verify(request.raw, request.headers)).toMatchObject({
      rule: 'sale',
      selection: { city: 'Delft' },
      channels: ['sms'],
      placeholders: ['name'],
    });
    const { secret: other } = await (await fanfare.tenant()).api('secret.get', {});
    expect(() => new Webhook(other).verify(request.raw, request.headers)).toThrow();
    await expect(tenant.api('rules.simulate', { name: 'sale' })).rejects.toThrow('has given no rows yet');

    expect(await callBack(callbackUrl.slice(0, -2), { files: [] })).toMatchObject({ status: 404 });
    expect(await callBack(callbackUrl, { file: 'x' })).toMatchObject({ status: 400 });
    const answer = { files: [`${service.url}/1`, `${service.url}/moved`] };
    const replies = await Promise.all([callBack(callbackUrl, answer), callBack(callbackUrl, answer)]);
    expect(replies.map(({ accepted }) => accepted).sort()).toEqual([false, true]);
    expect((await tenant.closed(id)).counts).toMatchObject({ audience: 3, sent: 3 });
    expect(await callBack(callbackUrl, csvOf('phone', [phone(9)]), 'text/csv')).toEqual({
      status: 200,
      accepted: false,
    });
    expect(gateway.received.map(({ text }) => text).sort()).toEqual(['Hi Last', 'Hi N0', 'Hi N1']);
    expect((await tenant.api('rules.simulate', { name: 'sale' })).channels[0].counts.audience).toBe(3);
  });

  test('it is asked again after an error, and can put its one file in the callback', async () => {
    let calls = 0;
    const { tenant, service, id, callbackUrl } = await ask(() => ({ status: calls++ === 0 ? 500 : 202 }));
    await tenant.task(id, ({ cause }) => cause.includes('it answered 500'));
    await until('it is asked again', () => service.requests.length === 2);
    expect(await callBack(callbackUrl, csvOf('phone', phones(1)), 'text/csv; charset=utf-8')).toMatchObject({
      accepted: true,
    });
    expect(outcomes(await tenant.rows((await tenant.closed(id)).id))).toEqual(['sent']);
  });

  test('the task fails at its deadline, and a late callback is harmless', async () => {
    const { tenant, gateway, id, request, callbackUrl } = await ask();
    await fanfare.query('update plans set audience_due_at = now() where id = $1', request.json.plan);
    expect(await tenant.closed(id)).toMatchObject({
      state: 'failed',
      cause: expect.stringContaining('the audience did not arrive'),
    });
    expect(await callBack(callbackUrl, csvOf('phone', phones(1)), 'text/csv')).toEqual({
      status: 200,
      accepted: false,
    });
    expect(gateway.received).toEqual([]);
  });

  test("the service's own error, and a file that can't be read, fail the task with their cause", async () => {
    const [first, second] = await Promise.all([ask(), ask(() => ({ body: 'phone\n"open' }))]);
    await callBack(first.callbackUrl, { error: 'no such city' });
    await callBack(second.callbackUrl, { files: [`${second.service.url}/file?signature=hunter2`] });
    expect((await first.tenant.closed(first.id)).cause).toBe('the audience service failed: no such city');
    expect((await second.tenant.closed(second.id)).cause).toMatch(
      /^the audience can't be made: file 1 of the audience service: Line 2 has a quote/,
    );
  });

  test('no request reaches an address that the operator has not allowed, also after a redirect', async () => {
    const inner = await startService(() => ({ body: csvOf('phone', phones(1)) }), '127.0.0.2');
    const { tenant, provider, service, id, callbackUrl } = await ask((path) =>
      path === '/file' ? { status: 307, headers: { location: inner.url } } : {},
    );
    await callBack(callbackUrl, { files: [`${service.url}/file`] });
    const direct = await tenant.deliver({ rule: 'direct', provider, audience: { service: { url: inner.url } } });
    const hooked = await tenant.deliver({
      rule: 'hooked',
      provider,
      csv: csvOf('phone', phones(1)),
      hook: { url: inner.url, fallback: 'skip' },
    });

    for (const task of [await tenant.closed(id), direct]) {
      expect(task).toMatchObject({ state: 'failed', cause: expect.stringContaining('127.0.0.2 is a private address') });
    }
    expect(await tenant.rows(hooked.id)).toMatchObject([
      { reason: 'hook-failed', detail: expect.stringContaining('private address') },
    ]);
    expect(inner.requests).toEqual([]);
  });
});
