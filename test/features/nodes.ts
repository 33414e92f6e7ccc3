import { readFile } from 'node:fs/promises';
import * as fc from 'fast-check';
import PostalMime from 'postal-mime';
import { describe, expect, test } from 'vitest';
import { judge, nodes } from '../../domain/chain/chain.ts';
import { loadJob } from '../../domain/chain/job.ts';
import { toMessage } from '../../domain/chain/node.ts';
import { countMessages, refundMessages } from '../../domain/policy/counters.ts';
import { readPolicy } from '../../domain/policy/policy.ts';
import { roleAddresses } from '../../examples/role-addresses.ts';
import { csvOf, mailboxes, outcomes, phone, phones, zoneAt } from '../support/fanfare.ts';
import { until } from '../support/processes.ts';
import { startGateway, startRelay, startService } from '../support/vendors.ts';
import { fanfare } from './shared.ts';

async function setUp(answer) {
  const [tenant, gateway, relay] = [await fanfare.tenant(), await startGateway(answer), await startRelay()];
  let count = 0;
  const through = (provider) => async (csv, options) => {
    const task = await tenant.deliver({ rule: `r${count++}`, csv, provider, ...options });
    return outcomes(await tenant.rows(task.id));
  };
  return { tenant, gateway, relay, sms: through({ url: gateway.url }), email: through({ url: relay.url }) };
}

const receipt = { scene: 'receipt', also: { scenes: [{ name: 'receipt', transactional: true }] } };

describe.concurrent('opt-outs', () => {
  test('an opt-out can be of a brand or a topic; a transactional message passes them, but no bounce or block', async () => {
    const { tenant, relay, email } = await setUp();
    await tenant.configure({ topics: [{ name: 'sales' }] });
    const [all, brand, topic, bounced, blocked] = mailboxes(5);
    const add = (address, extent) =>
      tenant.api('suppressions.add', { channel: 'email', addresses: [address], ...extent });
    await Promise.all([
      add(all),
      add(brand, { brand: 'Outlet' }),
      add(topic, { topic: 'sales' }),
      add(bounced),
      add(blocked, { reason: 'blocked' }),
    ]);
    await Promise.all([add(bounced, { reason: 'hard-bounce' }), add('@rival.example', { reason: 'blocked' })]);
    await expect(add(topic, { topic: 'slaes' })).rejects.toThrow('there is no topic named slaes');
    const addresses = [all, brand, topic, bounced, blocked, 'x@mail.rival.example', 'x@archrival.example'];
    const csv = (ofRow) => `email,name,brand\n${addresses.map((address) => `${address},N,${ofRow}`).join('\n')}`;
    const reasons = async (...args) =>
      (await email(...args)).map((outcome) =>
        outcome.replace('skipped ', '').replace(/opted-out|hard-bounce/, (found) => found[0]),
      );

    const [plain, narrow] = await Promise.all([reasons(csv('Main')), reasons(csv('OUTLET'), { topic: 'sales' })]);
    expect(plain.toSpliced(3, 1)).toEqual(['o', 'sent', 'sent', 'blocked', 'blocked', 'sent']);
    expect(narrow.slice(0, 3)).toEqual(['o', 'o', 'o']);
    relay.received.length = 0;
    expect(await reasons(csv('Outlet'), { ...receipt, topic: 'sales' })).toEqual([
      'sent',
      'sent',
      'sent',
      'h',
      'blocked',
      'blocked',
      'sent',
    ]);
    expect(String(relay.received[0].raw)).not.toMatch(/unsubscribe/i);
  });

  test('the preference page narrows what a reader gets, and one click ends it all', async () => {
    const { tenant, relay, email } = await setUp();
    const also = {
      topics: [{ name: 'sales', label: '<b>Sales</b>' }, { name: 'news' }],
      senders: [{ name: 'outlet', channel: 'email', from: 'o@example.com', brand: 'The Outlet' }],
    };
    await email(csvOf('email', mailboxes(1)), { also, send: { sender: 'outlet' } });
    const link = (await PostalMime.parse(relay.received[0].raw)).headers
      .find(({ key }) => key === 'list-unsubscribe')
      .value.slice(1, -1);
    const standing = async () =>
      (await tenant.api('suppressions.list', {})).map(({ brand, topic }) => `${brand}/${topic}`);
    const page = await (await fetch(link)).text();
    expect(page).toContain('&lt;b&gt;Sales&lt;/b&gt;');
    const action = new URL(/action="([^"]+\?preferences)"/.exec(page)[1], link);
    const offered = [...page.matchAll(/name="offered" value="([^"]+)"/g)].map((match) => ['offered', match[1]]);
    const save = (...wanted) =>
      fetch(action, {
        method: 'POST',
        body: new URLSearchParams([...offered, ...wanted.map((key) => ['wanted', key])]),
      });

    for (const method of ['GET', 'HEAD']) await fetch(`${action}&offered=brand`, { method });
    expect(await standing()).toEqual([]);
    expect((await (await save('topic:news')).text()).match(/checked/g).length).toBe(1);
    expect(await standing()).toEqual(['/sales', 'the outlet/']);
    await save('brand', 'topic:sales', 'topic:news');
    expect(await standing()).toEqual([]);
    await fetch(link, { method: 'POST', body: new URLSearchParams({ 'List-Unsubscribe': 'One-Click' }) });
    await save('brand', 'topic:sales', 'topic:news');
    expect(await standing()).toEqual(['/']);
  });

  test('where a market needs consent, only those with a record get marketing', async () => {
    const { tenant, sms } = await setUp();
    await tenant.configure({ consentRequirements: [{ name: 'germany', channels: ['sms'], markets: ['DE'] }] });
    await tenant.cli(['consents', 'add', '--channel', 'sms', '--source', 'the checkout form', phone(0), phone(3)]);
    await tenant.api('consents.remove', { channel: 'sms', addresses: [phone(3)] });
    const csv = `phone,name,market\n${['DE', 'de', 'NL', 'DE'].map((market, row) => `${phone(row)},N,${market}`).join('\n')}`;
    expect(await Promise.all([sms(csv), sms(csv, receipt)])).toEqual([
      ['sent', 'skipped no-consent', 'sent', 'skipped no-consent'],
      Array(4).fill('sent'),
    ]);
    expect(await tenant.api('consents.list', {})).toMatchObject([{ address: phone(0), source: 'the checkout form' }]);
  });
});

describe.concurrent('quiet hours', () => {
  const csv = () =>
    [
      'phone,email,name,time_zone,market',
      `${phone(0)},a@example.com,N,${zoneAt(12)},night`,
      `${phone(1)},b@example.com,N,${zoneAt(2)},`,
      `${phone(2)},c@example.com,N,Mars/Base,night`,
      `${phone(3)},d@example.com,N,,`,
    ].join('\n');
  const markets = [{ name: 'night', timeZone: zoneAt(2) }];

  test('marketing SMS waits for the morning where the zone is known, and never goes if the task is stopped', async () => {
    const { tenant, gateway, sms, email } = await setUp();
    const id = await tenant.launch({ csv: csv(), provider: { url: gateway.url }, also: { markets } });
    await tenant.task(id, ({ counts }) => counts.sent === 2);
    const waiting = () =>
      fanfare.query("select due_at from batches where task_id = $1 and due_at > now() + interval '4 hours'", id);
    await until('two batches wait', async () => (await waiting()).length === 2);
    for (const { due_at } of await waiting())
      expect(due_at.toLocaleTimeString('en-GB', { timeZone: zoneAt(2) })).toBe('08:00:00');

    await tenant.api('tasks.stop', { id });
    expect(outcomes(await tenant.rows((await tenant.closed(id)).id))).toEqual([
      'sent',
      'skipped stopped',
      'skipped stopped',
      'sent',
    ]);
    expect(gateway.addresses().sort()).toEqual([phone(0), phone(3)]);
    expect(await Promise.all([email(csv()), sms(csv(), receipt)])).toEqual([
      Array(4).fill('sent'),
      Array(4).fill('sent'),
    ]);
  });

  test('a message that waited passes the chain again when it falls due, and a tenant can drop instead', async () => {
    const { tenant, gateway, sms } = await setUp();
    const id = await tenant.launch({ csv: csv(), provider: { url: gateway.url }, also: { markets } });
    const waiting = "task_id = $1 and due_at > now() + interval '4 hours' and lease_until is null";
    await until(
      'two batches wait',
      async () => (await fanfare.query(`select from batches where ${waiting}`, id)).length === 2,
    );
    await tenant.api('suppressions.add', { channel: 'sms', addresses: [phone(2)] });
    // The tenant's own hours take the default's place, and the ledger's clock is put forward.
    await tenant.configure({
      quietHours: [{ name: 'lunch', channels: ['sms'], from: '11:00', to: '14:00', action: 'drop' }],
    });
    await fanfare.query(`update batches set due_at = now(), waits = '{}' where ${waiting}`, id);
    expect(outcomes(await tenant.rows((await tenant.closed(id)).id)).slice(1, 3)).toEqual([
      'sent',
      'skipped opted-out',
    ]);
    expect((await sms(csv())).slice(0, 2)).toEqual(['skipped quiet-hours', 'sent']);
  });
});

describe.concurrent('variants', () => {
  const texts = (...entries) => entries.map(([name, fields]) => ({ name, template: { text: name }, ...fields }));

  test('a tag chooses first and weights next; a holdout gets nothing; disabling one moves only its own', async () => {
    const { tenant, gateway } = await setUp();
    const csv = `phone,name,tags\n${phones(2000)
      .map((to, row) => `${to},N,${row % 10 ? '' : 'new; VIP'}`)
      .join('\n')}`;
    async function run(disabled) {
      const variants = texts(
        ['vip', { when: { tag: 'vip' } }],
        ['a', { weight: 1 }],
        ['b', { weight: 1, disabled }],
        ['c', { weight: 2 }],
      );
      const options = { csv, provider: { url: gateway.url }, send: { variants }, holdout: 20 };
      if (!disabled) return tenant.deliver(options);
      await tenant.api('approvals.approve', { id: (await tenant.apply(options)).approvals[0].id });
      return tenant.closed((await tenant.api('rules.run', { name: 'sale' }))[0].id);
    }
    const task = await run();
    const groups = (await tenant.rows(task.id)).map(({ variant, reason }) => variant || reason);
    expect(new Map(gateway.received.map(({ to, text }) => [to, text]))).toEqual(
      new Map(groups.map((group, row) => [phone(row), group]).filter(([, group]) => group !== 'holdout')),
    );
    const sizes = Object.fromEntries(
      [...task.variants, ...task.reasons].map(({ variant, reason, count }) => [variant ?? reason, count]),
    );
    for (const [group, expected] of Object.entries({ holdout: 400, vip: 160, a: 360, b: 360, c: 720 })) {
      expect(Math.abs(sizes[group] - expected), group).toBeLessThan(5 * Math.sqrt(expected));
    }

    const later = (await tenant.rows((await run(true)).id)).map(({ variant, reason }) => variant || reason);
    expect(new Set(groups.map((group, row) => `${group} ${later[row]}`))).toEqual(
      new Set(['holdout holdout', 'vip vip', 'a a', 'c c', 'b a', 'b c']),
    );
  });
});

describe.concurrent('frequency caps', () => {
  const person = `email,phone,name\na@example.com,${phone(0)},Ann`;

  test('with an email cap of 3 a week, a fourth email is skipped and an SMS goes; so do an override and a receipt', async () => {
    const { tenant, sms, email } = await setUp();
    await email(person);
    await tenant.configure({ caps: [{ name: 'weekly', channel: 'email', max: 3, per: 'week' }] });
    const atOnce = await Promise.all([email(person), email(person), email(person)]);
    expect(atOnce.flat().sort()).toEqual(['sent', 'sent', 'skipped frequency-cap']);
    expect(await Promise.all([sms(person), email(person, { overrideCaps: true }), email(person, receipt)])).toEqual([
      ['sent'],
      ['sent'],
      ['sent'],
    ]);
    const skipped = (await tenant.api('messages.find', { address: 'a@example.com' })).find(({ reason }) => reason);
    expect(skipped.detail).toBe('weekly: at most 3 per week');
    await expect(
      (await tenant.member('editor')).configure({ caps: [{ name: 'weekly', max: 9, per: 'week' }] }),
    ).rejects.toThrow('It takes the role admin');
  });

  test('those outside an experiment pass the caps, and still count', async () => {
    const { tenant, sms } = await setUp();
    await tenant.configure({ caps: [{ name: 'one', max: 1, per: 'week' }] });
    const outside = { experiment: { percent: 0.000001, nodes: ['frequency-cap'] } };
    expect([await sms(person, outside), await sms(person), await sms(person, outside)].flat()).toEqual([
      'sent',
      'skipped frequency-cap',
      'sent',
    ]);
  });

  test('a gap holds for the person across channels, within each campaign', async () => {
    const { tenant, sms, email } = await setUp();
    await tenant.configure({ caps: [{ name: 'apart', minGap: '2h', each: ['campaign'] }] });
    const results = await Promise.all([
      email(person, { campaign: 'winter' }),
      sms(person, { campaign: 'winter' }),
      sms(person, { campaign: 'spring' }),
      sms(person),
    ]);
    expect([results.slice(0, 2).flat().sort(), results.slice(2).flat()]).toEqual([
      ['sent', 'skipped frequency-cap'],
      ['sent', 'sent'],
    ]);
  });

  test("a count that a killed turn left is judged again much later, and a skipped row doesn't refund another's", async () => {
    const { redis } = fanfare.platform;
    const base = { tenantId: crypto.randomUUID(), labels: {}, addresses: ['a'], others: [['shared']] };
    const tally = (taskId, hours, change) => ({
      ...base,
      taskId,
      at: hours * 3.6e6,
      limits: [{ of: {}, max: 1, since: (hours - 1) * 3.6e6 }],
      ...change,
    });
    const capped = async (...args) => (await countMessages(redis, tally(...args), false)).size;
    expect([
      await capped('killed', 1),
      await capped('other', 5),
      await capped('killed', 5),
      await capped('killed', 9),
      await capped('third', 9),
    ]).toEqual([0, 0, 1, 0, 1]);
    await capped('family', 20);
    await refundMessages(redis, tally('family', 20, { addresses: ['b'] }));
    expect(await capped('sms', 20, { addresses: ['shared'], others: [] })).toBe(1);
  });

  test('direct messages to one address in one batch are counted and refunded one by one', async () => {
    const { redis } = fanfare.platform;
    const labels = { channel: 'sms', brand: '', scene: '', campaign: '' };
    const shared = {
      tenantId: crypto.randomUUID(),
      taskId: 't',
      labels,
      at: 1e12,
      limits: [{ of: {}, max: 3, since: 0 }],
    };
    const tally = (lines, address = 'phone') => ({
      ...shared,
      lines,
      addresses: lines.map(() => address),
      others: address === 'phone' ? lines.map(() => ['mail']) : [],
    });
    const capped = async (...args) => [...(await countMessages(redis, tally(...args), false)).keys()];
    expect(await capped([1, 2, 3, 4])).toEqual([3]);
    expect(await capped([3, 4, 1])).toEqual([1]);
    await refundMessages(redis, tally([1, 2]));
    expect(await capped([5, 6, 7], 'mail')).toEqual([2]);
    expect(await capped([8, 9, 10])).toEqual([2]);
  });

  test('whatever is counted, replayed and refunded, the counters agree with a plain list', async () => {
    const { redis } = fanfare.platform;
    const addresses = phones(3);
    const step = fc.record({
      task: fc.nat(5),
      act: fc.constantFrom('count', 'count', 'simulate', 'refund'),
      rows: fc.subarray(addresses, { minLength: 1 }),
    });
    const property = fc.asyncProperty(fc.array(step, { maxLength: 25, size: 'max' }), async (steps) => {
      const tenantId = crypto.randomUUID();
      let sent = [];
      for (const [second, { task, act, rows }] of steps.entries()) {
        const labels = { channel: 'sms', brand: task % 2 ? 'odd' : 'even', scene: '', campaign: '' };
        const at = 1e12 + second * 1000;
        const limits = [
          { of: {}, max: 3, since: 0 },
          { of: { brand: labels.brand }, max: 1, since: at - 3000 },
        ];
        const tally = { tenantId, taskId: `t${task}`, labels, at, limits, addresses: rows, others: [] };
        if (act === 'refund') {
          await refundMessages(redis, tally);
          sent = sent.filter((one) => one.task !== task || !rows.includes(one.address));
          continue;
        }
        const fresh = rows.filter((address) => !sent.some((one) => one.task === task && one.address === address));
        const reached =
          (address) =>
          ({ of, max, since }) =>
            sent.filter((one) => one.address === address && one.at >= since && (!of.brand || one.brand === of.brand))
              .length >= max;
        const over = fresh.filter((address) => limits.some(reached(address)));
        expect(
          [...(await countMessages(redis, tally, act === 'simulate')).keys()].sort().map((row) => rows[row]),
        ).toEqual(over);
        if (act === 'count')
          sent.push(
            ...fresh
              .filter((address) => !over.includes(address))
              .map((address) => ({ task, address, at, brand: labels.brand })),
          );
      }
    });
    await fc.assert(property, { seed: 2027, numRuns: 100 });
  });
});

describe.concurrent('blocked words', () => {
  test('they refuse a template, and skip a message whose values spell one, in their market alone', async () => {
    const { tenant, gateway, sms, email } = await setUp();
    await tenant.configure({
      blockedWords: [
        { name: 'germany', markets: ['DE'], words: ['Free beer', '最好'] },
        { name: 'mail', channels: ['email'], words: ['casino'] },
      ],
    });
    const options = { csv: csvOf('phone', phones(1)), provider: { url: gateway.url } };
    await expect(tenant.apply({ ...options, template: { text: 'FREE  beer!' } })).rejects.toThrow(
      'template sale: it holds "Free beer", which the list germany blocks in DE',
    );
    await expect(
      tenant.apply({ ...options, send: { template: { text: 'x', languages: { zh: { text: '这是最好的' } } } } }),
    ).rejects.toThrow('it holds "最好"');
    await tenant.apply({ ...options, template: { text: 'Free beer at the casino', markets: ['NL'] } });

    const csv = `phone,email,name,market\n${['beer,DE', 'beer,NL', 'beers,DE', 'Casino,'].map((row, at) => `${phone(at)},${at}@example.com,${row}`).join('\n')}`;
    expect(
      await Promise.all([
        sms(csv, { template: { text: 'Get free {{ name }}' } }),
        email(csv, { template: { text: 'Hello' } }),
      ]),
    ).toEqual([
      ['skipped blocked-word', 'sent', 'sent', 'sent'],
      ['sent', 'sent', 'sent', 'skipped blocked-word'],
    ]);
  });
});

describe.concurrent('a hook', () => {
  test('it filters rows, adds placeholders and chooses variants, in one request a batch', async () => {
    const { tenant, gateway, sms } = await setUp();
    const decisions = [
      { skip: 'bought already' },
      { placeholders: { code: 'X1', name: 'Mallory' }, variant: 'b' },
      { variant: 'none' },
    ];
    const service = await startService((_, { messages }) => ({
      body: { messages: messages.map(({ id }, at) => ({ id, ...decisions[at] })) },
    }));
    const variants = [
      { name: 'a', template: { text: 'A {{ name }}' } },
      { name: 'b', weight: 0, template: { text: 'B {{ name }} {{ code }}' } },
    ];
    const hook = { url: service.url, fallback: 'wait', sends: ['name'], adds: ['code'] };
    expect(await sms(csvOf('phone', phones(3)), { hook, send: { variants } })).toEqual([
      'skipped hook',
      'sent',
      'sent',
    ]);
    expect(gateway.received.map(({ text }) => text)).toEqual(['B N1 X1', 'A N2']);
    expect(service.requests[0].json).toMatchObject({
      simulated: false,
      variants: ['a', 'b'],
      messages: [{ to: phone(0), placeholders: { name: 'N0' } }, {}, {}],
    });
    expect(await tenant.api('messages.find', { address: phone(0) })).toMatchObject([{ detail: 'bought already' }]);
  });

  test('when it fails, hangs or talks nonsense, its fallback decides', async () => {
    const { sms } = await setUp();
    let failures = 2;
    const answers = {
      '/hang': () => new Promise(() => {}),
      '/nonsense': () => ({ body: '<html>' }),
      '/mends': () => (failures-- > 0 ? { status: 500 } : { body: { messages: [] } }),
    };
    const service = await startService((path) => answers[path]());
    const withHook = (path, fallback) =>
      sms(csvOf('phone', phones(1)), { hook: { url: service.url + path, fallback } });
    expect(
      await Promise.all([withHook('/hang', 'send'), withHook('/nonsense', 'skip'), withHook('/mends', 'wait')]),
    ).toEqual([['sent'], ['skipped hook-failed'], ['sent']]);
    expect(failures).toBeLessThan(0);
  });

  test('an optional node can run for an experiment group only, which each message records', async () => {
    const { tenant, gateway } = await setUp();
    const service = await startService((_, { messages }) => ({
      body: { messages: messages.map(({ id }) => ({ id, skip: true })) },
    }));
    const options = {
      csv: csvOf('phone', phones(400)),
      provider: { url: gateway.url },
      hook: { url: service.url, fallback: 'wait' },
    };
    await expect(tenant.apply({ ...options, experiment: { percent: 25, nodes: ['opt-outs'] } })).rejects.toThrow(
      'opt-outs is not an optional node',
    );
    const task = await tenant.deliver({ ...options, experiment: { percent: 25, nodes: ['hook'] } });
    expect(new Set((await tenant.rows(task.id)).map((row) => `${row.in_experiment} ${row.outcome}`))).toEqual(
      new Set(['true skipped', 'false sent']),
    );
    expect(Math.abs(task.counts.skipped - 100)).toBeLessThan(45);
  });
});

describe.concurrent('simulating', () => {
  test('it foretells what the task then does, and changes nothing', async () => {
    const { tenant, gateway, sms } = await setUp();
    await tenant.configure({
      caps: [{ name: 'one', max: 1, per: 'week' }],
      blockedWords: [{ name: 'words', words: ['N7'] }],
    });
    await sms(csvOf('phone', phones(3)));
    await tenant.api('suppressions.add', { channel: 'sms', addresses: [phone(5)] });
    const variants = [
      { name: 'short', template: { text: 'Hi {{ name }}' } },
      { name: 'long', template: { text: `{{ name }} ${'x'.repeat(160)}` } },
    ];
    const options = {
      csv: csvOf('phone', [...phones(1500), phone(9), 'nonsense']),
      provider: { url: gateway.url, price: 0.05, rate: 5000 },
      send: { variants },
      holdout: 10,
    };
    const [{ id }] = (await tenant.apply(options)).approvals;

    const first = await tenant.api('rules.simulate', { name: 'sale' });
    const { stdout } = await tenant.cli(['rules', 'simulate', 'sale', '--json']);
    const [{ counts, reasons, variants: split, segments, cost, seconds, samples }] = JSON.parse(stdout).channels;
    expect(first.channels[0].counts).toEqual(counts);
    expect([gateway.received.length, (await tenant.api('tasks.list', {})).length]).toEqual([3, 1]);

    await tenant.api('approvals.approve', { id });
    const task = await until('it has closed', async () =>
      (await tenant.api('tasks.list', { rule: 'sale' })).find(({ closedAt }) => closedAt),
    );
    const byName = (list) =>
      Object.fromEntries(list.map(({ reason, variant, count, sent }) => [reason ?? variant, count ?? sent]));
    expect(task.counts).toMatchObject(counts);
    expect(byName(reasons)).toEqual(byName(task.reasons));
    const sent = byName(task.variants.filter(({ outcome }) => outcome === 'sent'));
    expect(byName(split)).toEqual(sent);
    expect([segments, seconds, samples.length]).toEqual([sent.short + 2 * sent.long, 1, 6]);
    expect(cost).toBeCloseTo(segments * 0.05);
    expect(gateway.received).toEqual(
      expect.arrayContaining(samples.map(({ address: to, text }) => expect.objectContaining({ to, text }))),
    );
  });

  test('it tells who waits for the morning, and who would expire waiting', async () => {
    const { tenant, gateway } = await setUp();
    const zones = ['Europe/Amsterdam', 'America/Sao_Paulo', 'Asia/Tokyo'];
    const csv = `phone,name,time_zone\n${zones.map((zone, row) => `${phone(row)},N,${zone}`).join('\n')}`;
    await tenant.apply({ csv, provider: { url: gateway.url, rate: 1 }, sendWithin: '8h' });
    const { channels } = await tenant.api('rules.simulate', { name: 'sale', at: '2031-01-15T00:00:00Z' });
    expect(channels).toMatchObject([
      {
        counts: { sent: 2 },
        deferred: 1,
        reasons: [{ reason: 'expired', count: 1 }],
        endsAt: '2031-01-15T07:00:01.000Z',
      },
    ]);
  });
});

test('the worked example of a node is as the manual shows it, and works in the chain', async () => {
  const read = (path) => readFile(new URL(path, import.meta.url), 'utf8');
  expect(await read('../../docs/chain.md')).toContain(
    (await read('../../examples/role-addresses.ts')).replace(/^import .*\n\n?/gm, ''),
  );

  const { tenant, relay } = await setUp();
  const { id } = await tenant.deliver({ csv: csvOf('email', mailboxes(1)), provider: { url: relay.url } });
  const { platform } = fanfare;
  const job = await loadJob(platform, id);
  const pass = {
    platform,
    job,
    policy: await readPolicy(platform.db, job.tenantId),
    batchId: 0,
    startedAt: Date.now(),
    simulated: true,
  };
  const messages = ['abuse@example.com', 'ann@example.com'].map((address, at) =>
    toMessage(job, [at + 2, address, [address, 'N']], at),
  );
  const verdicts = [];
  const passed = await judge(pass, nodes.toSpliced(2, 0, roleAddresses), messages, ({ address }, { reason }) =>
    verdicts.push([address, reason]),
  );
  expect(verdicts).toEqual([['abuse@example.com', 'role-address']]);
  expect(passed).toMatchObject([{ address: 'ann@example.com', content: {} }]);
});
