import { describe, expect, test } from 'vitest';
import { approveAll, finalStatus, startChannels } from '../support/channels.ts';
import { asMember, csvOf, inSeconds, outcomes, phone, phones } from '../support/fanfare.ts';
import { until } from '../support/processes.ts';
import { fanfare } from './shared.ts';

const rejecting =
  (...addresses) =>
  (messages) => ({
    body: { results: messages.map(({ id, to }) => ({ id, status: addresses.includes(to) ? 'rejected' : 'accepted' })) },
  });

describe.concurrent('routing', () => {
  test('providers share a task by their weights, and each message says which had it', async () => {
    const { tenant, sms, spare, named, leg, launch } = await startChannels(fanfare);
    const providers = { [named('sms')]: 70, [named('spare')]: 30 };
    const { sms: id } = await launch(csvOf('phone', phones(1000)), [
      leg('sms', 'Hi', { provider: undefined, providers }),
    ]);
    await tenant.closed(id);
    expect([sms.received.length, spare.received.length]).toEqual([700, 300]);
    const rows = await tenant.rows(id);
    expect(rows.filter(({ provider }) => provider === named('spare')).map(({ address }) => address)).toEqual(
      spare.addresses().sort(),
    );
  });

  test.each([true, false])(
    'while a breaker is open the backup sends, but no row in doubt (idempotent: %s)',
    async (idempotent) => {
      let down = true;
      const setting = {
        sms: () => (down ? { status: 502, taken: true } : undefined),
        idempotent,
        batchSize: 5,
        concurrency: 2,
      };
      const { tenant, sms, spare, named, leg, launch } = await startChannels(fanfare, setting);
      const audience = phones(300);
      const { sms: id } = await launch(csvOf('phone', audience), [leg('sms', 'Hi', { backup: named('spare') })]);
      await until(
        'all have reached one of them',
        () => new Set([...sms.addresses(), ...spare.addresses()]).size === 300,
      );
      down = false;
      await tenant.closed(id);

      const doubted = new Set(sms.addresses());
      expect(spare.addresses().sort()).toEqual(audience.filter((address) => !doubted.has(address)));
      expect(spare.received.length).toBeGreaterThan(200);
      if (!idempotent) expect(sms.received.length).toBe(doubted.size);
      for (const { address, outcome, provider } of await tenant.rows(id)) {
        expect(provider).toBe(named(doubted.has(address) ? 'sms' : 'spare'));
        expect(doubted.has(address) ? ['unknown', ...(idempotent ? ['sent'] : [])] : ['sent']).toContain(outcome);
      }

      const isDown = async () =>
        (await tenant.api('lanes.list', {})).some((lane) => lane.provider === named('sms') && lane.down);
      const run = async () => tenant.closed((await tenant.api('rules.run', { name: 'sale' }))[0].id);
      await until('a probe has got through', () =>
        run()
          .then(isDown)
          .then((still) => !still),
      );
      const before = spare.received.length;
      await run();
      expect(spare.received.length).toBe(before);
    },
  );

  test('a row falls back on failure or for lack of an address, once for each address, and never after doubt, an opt-out or a cap', async () => {
    const refuse = rejecting(phone(1), phone(7), phone(8));
    const answers = {
      sms: (messages) => (messages[0].to === phone(2) ? { status: 500 } : refuse(messages)),
      email: rejecting('8@example.com'),
      batchSize: 1,
    };
    const { tenant, email, leg, launch } = await startChannels(fanfare, answers);
    await tenant.api('suppressions.add', { channel: 'sms', addresses: [phone(3)] });
    for (const reason of ['hard-bounce', 'opted-out'])
      await tenant.api('suppressions.add', { channel: 'sms', addresses: [phone(4)], reason });
    await tenant.configure({ caps: [{ name: 'once', channel: 'sms', max: 1, per: 'week' }] });
    await approveAll(tenant, await tenant.configure({ scenes: [{ name: 'before', send: [leg('sms', 'Hi')] }] }));
    await finalStatus(
      tenant,
      (await tenant.api('messages.send', { event: 'before', to: { phone: phone(9) } })).recipients[0].messages[0].id,
    );

    const rows = phones(10).map((number, at) => [
      { 5: '', 6: '12' }[at] ?? number,
      { 6: '', 7: '1@example.com' }[at] ?? `${at}@example.com`,
      `c${at}`,
    ]);
    const send = [leg('sms', 'Hi', { fallback: [leg('email', 'Mail {{ contact_id }}'), leg('inbox', 'Note')] })];
    await expect(launch('phone\n', [...send, leg('email', 'Hi')])).rejects.toThrow('names a channel twice');
    await tenant.api('scenes.delete', { name: 'before' });
    const audiences = [{ name: 'all', file: await tenant.upload(['phone,email,contact_id', ...rows].join('\n')) }];
    const applied = await tenant.configure({
      audiences,
      rules: [{ name: 'sale', audience: 'all', schedule: 'now', send }],
    });
    expect((await tenant.api('rules.simulate', { name: 'sale' })).channels.map(({ counts }) => counts.sent)).toEqual([
      5, 1, 1,
    ]);
    await approveAll(tenant, applied);
    const listed = await until(
      'it has tasks',
      () => tenant.api('tasks.list', { rule: 'sale' }).then((found) => found.length > 0 && found),
      60_000,
      150,
    );
    const ended = {};
    for (const { id, channel } of listed)
      ended[channel] = { ...(await tenant.closed(id)), rows: await tenant.rows(id) };

    expect(outcomes(ended.sms.rows)).toEqual([
      'sent',
      'failed rejected',
      'unknown no-answer',
      'skipped opted-out',
      'skipped opted-out',
      'skipped no-address',
      'skipped invalid-address',
      'failed rejected',
      'failed rejected',
      'skipped frequency-cap',
    ]);
    expect(ended.email).toMatchObject({ state: 'completed', fallbackOf: ended.sms.id });
    expect(ended.email.rows.map(({ line }) => line - 2)).toEqual([1, 5, 6, 7, 8]);
    expect(outcomes(ended.email.rows).sort()).toEqual([
      'failed rejected',
      'sent',
      'sent',
      'skipped duplicate',
      'skipped no-address',
    ]);
    expect(email.addresses().sort()).toEqual(['1@example.com', '5@example.com', '8@example.com']);
    expect(ended.inbox.rows.map(({ address, outcome }) => `${address} ${outcome}`)).toEqual(['c6 sent', 'c8 sent']);
    await expect(tenant.api('tasks.retry', { id: ended.sms.id })).rejects.toThrow('went on to email');
  });

  test("a cap over all channels doesn't count a failed message against its fallback, and a stop sends nothing down it", async () => {
    const { tenant, sms, email, leg, launch } = await startChannels(fanfare, {
      sms: rejecting(...phones(2000)),
      rate: 5,
    });
    await tenant.configure({ caps: [{ name: 'once', max: 1, per: 'week' }] });
    const rows = phones(2000).map((number, at) => `${at % 2 ? number : `x${at}`},${at}@example.com`);
    const ids = await launch(['phone,email', ...rows].join('\n'), [
      leg('sms', 'Hi', { fallback: [leg('email', 'Hi')] }),
    ]);
    await until('some have failed', () => sms.received.length >= 10);
    await tenant.api('tasks.stop', { id: ids.sms });
    const { counts } = await tenant.closed(ids.email);
    expect([counts.skipped, email.received.length]).toEqual([0, counts.audience]);
    expect(counts.audience).toBeGreaterThanOrEqual(10);
    expect(counts.audience).toBeLessThan(500);
  });

  test("a task that has its own rate doesn't hold up lower priorities, nor does a tenant without a guarantee starve", async () => {
    const { tenant, sms, named, leg, launch } = await startChannels(fanfare, { rate: 500, reserve: 500 });
    const slow = await launch(csvOf('phone', phones(2000)), [leg('sms', 'Slow', { rate: 2 })], { priority: 10 });
    await until('it sends', () => sms.received.length > 0);
    const audiences = [{ name: 'few', file: await tenant.upload(csvOf('phone', phones(50))) }];
    const send = [leg('sms', 'Quick', { provider: named('sms') })];
    await approveAll(
      tenant,
      await tenant.configure({ audiences, rules: [{ name: 'quick', audience: 'few', schedule: 'now', send }] }),
    );
    await until('the other has sent', () => sms.received.filter(({ text }) => text === 'Quick').length === 50);
    expect((await tenant.api('tasks.stop', { id: slow.sms })).state).toBe('stopped');
  });

  test("past a budget, each market's rows take the cheaper channel instead of pausing", async () => {
    const { tenant, sms, email, leg, launch } = await startChannels(fanfare, { price: 1 });
    await tenant.configure({ markets: [{ name: 'NL' }, { name: 'DE' }], budgets: [{ name: 'all', monthly: 30 }] });
    const rows = phones(100).map((number, at) => `${number},${at}@example.com,${at % 2 ? 'NL' : 'DE'}`);
    const send = [leg('sms', 'Hi', { fallback: [leg('email', 'Hi', { on: ['budget'] })] })];
    const ids = await launch(['phone,email,market', ...rows, ',none@example.com,NL'].join('\n'), send, {
      markets: ['NL', 'DE'],
    });
    for (const id of Object.values(ids)) expect((await tenant.closed(id)).state).toBe('completed');
    const reached = [
      ...sms.addresses().map((to) => Number(to.slice(-3))),
      ...email.addresses().map((to) => Number.parseInt(to, 10)),
    ];
    expect([sms.received.length, reached.sort((a, b) => a - b)]).toEqual([30, [...Array(100).keys()]]);
  });

  test('a direct message names its fallback, and a task that never starts takes its fallback with it', async () => {
    const { tenant, leg, launch } = await startChannels(fanfare, { sms: rejecting(phone(0)) });
    const send = [leg('sms', 'Hi', { fallback: [leg('email', 'Hi')] })];
    const ids = await launch(`phone,email\n${phone(0)},a@example.com`, send, { schedule: inSeconds(300) });
    await tenant.task(ids.email, ({ state }) => state === 'ready');
    await tenant.api('tasks.stop', { id: ids.sms });
    expect(await tenant.closed(ids.email)).toMatchObject({ state: 'stopped', counts: { audience: 0 } });

    await approveAll(tenant, await tenant.configure({ scenes: [{ name: 'order', send }] }));
    const { recipients } = await tenant.api('messages.send', {
      event: 'order',
      to: { phone: phone(0), email: 'a@example.com' },
    });
    const { outcome, fallback } = await finalStatus(tenant, recipients[0].messages[0].id);
    expect([outcome, await finalStatus(tenant, fallback)]).toMatchObject([
      'failed',
      { channel: 'email', outcome: 'sent' },
    ]);

    await tenant.configure({ caps: [{ name: 'once', channel: 'email', max: 1, per: 'week' }] });
    const twice = await tenant.api('messages.send', {
      event: 'order',
      to: [{ phone: phone(1) }, { phone: phone(1), email: 'b@example.com' }],
    });
    expect(twice.recipients[1].error.code).toBe('duplicate');
    const requests = [1, 2, 3, 4].map(() =>
      tenant.api('messages.send', { event: 'order', to: { email: 'c@example.com' } }),
    );
    const reasons = [];
    for (const answer of await Promise.all(requests)) {
      const first = await finalStatus(tenant, answer.recipients[0].messages[0].id);
      reasons.push((await finalStatus(tenant, first.fallback)).reason);
    }
    expect(reasons.filter((reason) => reason === 'frequency-cap')).toHaveLength(3);
  });

  test('guarantees must fit in the rate and name tenants, and a tenant sees only its own', async () => {
    const { tenant, sms, named } = await startChannels(fanfare);
    const other = named('other');
    const apply = (fields) =>
      tenant.configure({
        providers: [{ name: named('sms'), channel: 'sms', type: 'http', url: sms.url, rate: 100, ...fields }],
        tenants: [{ name: other, providers: [named('sms')] }],
      });
    await expect(apply({ guarantees: { [tenant.name]: 60, [other]: 30 }, reserve: 11 })).rejects.toThrow(
      'add up to 101',
    );
    await expect(apply({ guarantees: { nobody: 1 } })).rejects.toThrow('no tenant named nobody');
    await apply({ guarantees: { [tenant.name]: 60, [other]: 30 } });
    const admin = asMember(
      fanfare.env,
      other,
      (await tenant.api('tenants.invite', { name: other, admin: 'admin' })).token,
    );
    expect((await admin.api('providers.list', {}))[0].guarantees).toEqual({ [other]: 30 });
  });
});
