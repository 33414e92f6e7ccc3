import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { countMessages, forgetAddress, refundMessages } from '../../domain/policy/counters.ts';
import { phone, phones } from '../support/fanfare.ts';
import { receipt, setUp } from './channels.ts';
import { fanfare } from './shared.ts';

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

  test("an address is capped, refunded and forgotten alike, whether it came before a tenant's many or after", async () => {
    const { redis } = fanfare.platform;
    const tenantId = crypto.randomUUID();
    const tally = (taskId, addresses) => ({
      tenantId,
      taskId,
      labels: {},
      at: 1e12,
      limits: [{ of: {}, max: 1, since: 0 }],
      addresses,
      others: [],
    });
    const capped = async (taskId, addresses) => (await countMessages(redis, tally(taskId, addresses), false)).size;
    const many = phones(70_000);
    for (let start = 0; start < many.length; start += 5000) await capped('one', many.slice(start, start + 5000));
    const late = ['late', 'later'];
    await capped('one', late);
    const keys = await redis.keys(`cap:${tenantId}:*`);
    // The labels, the first hash, the mark that it is full, and two buckets.
    expect(await Promise.all(keys.map(async (key) => (await redis.ttl(key)) > 0))).toEqual(Array(5).fill(true));

    const both = [...many.slice(0, 5000), ...late];
    expect(await capped('two', both)).toBe(both.length);
    await refundMessages(redis, tally('one', [many[0], late[0]]));
    for (const address of [many[1], late[1]]) await forgetAddress(redis, tenantId, address);
    expect([await capped('three', both), await capped('four', both)]).toEqual([both.length - 4, both.length]);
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
