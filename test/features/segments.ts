import { and, eq } from 'drizzle-orm';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { compileCondition } from '../../domain/contacts/conditions.ts';
import { contactSubject } from '../../domain/contacts/fields.ts';
import { readSegment } from '../../domain/contacts/segments.ts';
import { contacts as table } from '../../schema/db/people.ts';
import { condition } from '../../schema/operations/specs/condition.ts';
import { phone } from '../support/fanfare.ts';
import { startGateway } from '../support/vendors.ts';
import { fanfare } from './shared.ts';

describe.concurrent('segments', () => {
  test('any condition selects the same contacts in SQL as it does as a function', async () => {
    const tenant = await fanfare.tenant();
    const words = [
      "o'a",
      '$1',
      'a',
      'A',
      'ab',
      'b_',
      '%',
      '\\',
      'É',
      'é',
      'İ',
      'i',
      'ΟΔΟΣ',
      'οδοσ',
      'true',
      '5',
      '["a"]',
      '🙂',
    ];
    const numbers = [0, 5, -1.5, 1e21, 1e-7, 12.5];
    const dates = ['2027-02-28', '2027-03-01', '2027-02-27T23:59:00Z', '2024-02-29', '1990-02-28 10:00', '2027-01-29'];
    const value = fc.constantFrom(
      ...words,
      ...numbers,
      ...dates,
      '',
      '05',
      '5.',
      '.5',
      '-',
      '1e3',
      '12.50',
      '2027-2-28',
      '🙂027-02-28',
      true,
      false,
      ['a'],
      [['a'], 5],
      {},
      [12.5],
    );
    const optional = (arbitrary) => fc.option(arbitrary, { nil: undefined });
    const contact = fc.record({
      brand: optional(fc.constantFrom(...words, ...dates)),
      attributes: fc.record({
        x: optional(value),
        y: fc.oneof(value, fc.record({ z: fc.option(value) })),
        brand: optional(value),
      }),
      tags: fc.subarray(['vip', 'Été', 'new']),
    });
    const given = Array.from(await fc.sample(contact, { seed: 2027, numRuns: 250 })).map((one, at) => ({
      id: `c${at}`,
      ...one,
    }));
    expect((await tenant.api('contacts.upsert', { contacts: given })).created).toBe(250);
    const contacts = await tenant.api('contacts.list', { limit: 1000 });
    const [{ id: tenantId }] = await fanfare.query('select id from tenants where name = $1', tenant.name);

    const field = fc.constantFrom('x', 'y', 'y.z', 'y.0', 'brand', 'attributes.brand', 'constructor', 'contact_id');
    const testing = (ops, values) =>
      fc.record({ field, op: fc.constantFrom(...ops), ...(values && { value: values }) });
    const scalar = fc.constantFrom(...words, ...numbers, true);
    const { tree } = fc.letrec((self) => ({
      tree: fc.oneof(
        { maxDepth: 3 },
        fc.oneof(
          fc.record({ tag: fc.constantFrom('VIP', 'été', 'none') }),
          testing(['exists', 'anniversary']),
          testing(['is'], scalar),
          testing(['in'], fc.array(scalar, { minLength: 1 })),
          testing(['contains', 'starts-with', 'ends-with', 'has'], fc.constantFrom(...words, '000')),
          testing(['above', 'at-least', 'below', 'at-most'], fc.constantFrom(...numbers)),
          testing(['before', 'on', 'after'], fc.constantFrom('2027-02-27', '2027-02-28')),
          testing(
            ['over-days-ago', 'in-last-days', 'in-next-days', 'in-days', 'anniversary'],
            fc.constantFrom(0, 1, 30),
          ),
        ),
        fc.record({ all: fc.array(self('tree'), { maxLength: 2 }) }),
        fc.record({ any: fc.array(self('tree'), { maxLength: 3 }) }),
        fc.record({ not: self('tree') }),
      ),
    }));

    let telling = 0;
    const property = fc.asyncProperty(tree, async (drawn) => {
      const segment = { tenantId, condition: condition.parse(drawn), today: '2027-02-28' };
      const { holds, sql } = compileCondition(segment.condition, segment.today);
      const rows = await fanfare.platform.db
        .select({ id: table.id })
        .from(table)
        .where(and(eq(table.tenantId, tenantId), sql))
        .orderBy(table.id);
      const ids = rows.map(({ id }) => id);
      expect(ids).toEqual(contacts.filter((one) => holds(contactSubject(one))).map(({ id }) => id));
      // A segment's file is read with the values quoted into the query. That takes a connection each time.
      if (/['"\\]/.test(String(drawn.value)) || telling % 20 === 0) {
        const read = (await Array.fromAsync(readSegment(fanfare.platform, segment, []).pages)).flat();
        expect(read.map(([, [id]]) => id).sort()).toEqual(ids);
      }
      if (rows.length > 0 && rows.length < contacts.length) telling++;
    });
    await fc.assert(property, { seed: 2027, numRuns: 1000 });
    expect(telling).toBeGreaterThan(300);
  });

  test('a segment is counted and sampled before it is saved, with a warning of what it can never match', async () => {
    const tenant = await fanfare.tenant();
    await tenant.importCsv('email,spent,tags\na@example.com,120,vip\nb@example.com,"1.200,50",vip\nc@example.com,80,');
    const segment = '{all: [{field: spent, op: above, value: 100}, {not: {tag: satff}}]}';
    const { stdout } = await tenant.cli(['audiences', 'preview', '--segment', segment, '--json']);
    expect(JSON.parse(stdout)).toMatchObject({
      count: 1,
      sample: [{ email: 'a@example.com', spent: '120' }],
      warnings: [expect.stringContaining('spent has values such as 1.200,50'), 'no contact has the tag satff'],
    });
    await expect(
      tenant.api('audiences.preview', { segment: { any: [{ field: 'spent', op: 'above', value: 'x' }] } }),
    ).rejects.toThrow('segment.any.0.value');
    const deep = Array(60)
      .fill(0)
      .reduce((inner) => ({ not: inner }), { tag: 'vip' });
    await expect(tenant.api('audiences.preview', { segment: deep })).rejects.toThrow('nested more than 50');
  });

  test('a segment is evaluated anew for each plan, and its rule can name only attributes that exist', async () => {
    const [tenant, gateway] = [await fanfare.tenant(), await startGateway()];
    const today = new Date().toISOString().slice(4, 10);
    const contact = (row, born) => ({ id: `c${row}`, phone: phone(row), attributes: { firstName: `N${row}`, born } });
    await tenant.api('contacts.upsert', { contacts: [contact(0, `1992${today}`), contact(1, 'unknown')] });
    const options = {
      audience: { segment: { any: [0, 1, -1].map((value) => ({ field: 'born', op: 'anniversary', value })) } },
      provider: { url: gateway.url },
    };
    await expect(tenant.apply(options)).rejects.toThrow('has no column name');
    await tenant.deliver({ ...options, template: { text: 'Many returns, {{ firstName }}' } });

    await tenant.api('contacts.upsert', { contacts: [contact(0, 'unknown'), contact(2, `1988${today}`)] });
    await tenant.closed((await tenant.api('rules.run', { name: 'sale' }))[0].id);
    expect(gateway.received.map(({ text }) => text)).toEqual(['Many returns, N0', 'Many returns, N2']);
  });
});
