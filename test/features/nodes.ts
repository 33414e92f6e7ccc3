import { readFile } from 'node:fs/promises';
import { describe, expect, test } from 'vitest';
import { judge, nodes } from '../../domain/chain/chain.ts';
import { loadJob } from '../../domain/chain/job.ts';
import { toMessage } from '../../domain/chain/node.ts';
import { readPolicy } from '../../domain/policy/policy.ts';
import { roleAddresses } from '../../examples/role-addresses.ts';
import { csvOf, mailboxes, phone, phones } from '../support/fanfare.ts';
import { until } from '../support/processes.ts';
import { startService } from '../support/vendors.ts';
import { setUp } from './channels.ts';
import { fanfare } from './shared.ts';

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
