import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { csvOf, inSeconds, outcomes, phone } from '../support/fanfare.ts';
import { until } from '../support/processes.ts';
import { startGateway } from '../support/vendors.ts';
import { fanfare } from './shared.ts';

describe.concurrent('one person', () => {
  test('somebody who shares their phone keeps their own row, and a phone that is found beside their email is opted out', async () => {
    const tenant = await fanfare.tenant();
    await tenant.api('contacts.upsert', { contacts: [{ id: 'a', email: 'a@example.com', phone: phone(0) }] });
    const file = await tenant.upload(
      `name,email,phone\nAnn,a@example.com,${phone(1)}\nBo,b@example.com,${phone(0)}\nLee, Ann,a@example.com,x`,
    );
    expect((await tenant.api('people.export', { person: 'a' })).fileRows.map(({ line }) => line)).toEqual([2, 4]);
    await tenant.api('people.erase', { person: 'a' });
    await until('the erasure has closed', async () => (await tenant.api('erasures.list', {}))[0].closedAt);
    expect((await tenant.api('audiences.preview', { file })).sample).toEqual([
      {},
      { name: 'Bo', email: 'b@example.com', phone: phone(0) },
      {},
    ]);
    expect((await tenant.api('people.export', { person: phone(1) })).suppressions).toMatchObject(
      ['sms', 'voice', 'whatsapp'].map((channel) => ({ channel, reason: 'opted-out' })),
    );
  });

  test('all that is held on them is exported, and then erased; they stay opted out, and others lose nothing', async () => {
    const [tenant, gateway] = [await fanfare.tenant(), await startGateway()];
    const secrets = /zelda|610000007|1000 0007/i;
    await tenant.importCsv(
      'id,email,phone,name,sms_consent\nz1,zelda@example.com,+31610000007,Zelda,2026-05-01\nb1,,+31610000008,Bo,',
    );
    await tenant.api('suppressions.add', { channel: 'email', addresses: ['zelda@example.com'], reason: 'hard-bounce' });
    const options = { provider: { url: gateway.url }, audience: { country: 'NL' } };
    const fromFile = await tenant.deliver({
      ...options,
      csv: 'phone,name\n06-1000 0007,Zelda\n0610000008,Bo\n+31610000007,Zelda',
    });
    const waiting = await tenant.launch({
      ...options,
      rule: 'later',
      audience: { segment: { all: [] } },
      schedule: inSeconds(300),
    });
    await tenant.task(waiting, ({ state }) => state === 'ready');

    const held = await tenant.api('people.export', { person: 'Zelda@example.com' });
    expect(held).toMatchObject({
      contacts: [{ id: 'z1' }],
      consents: [{ channel: 'sms', givenAt: '2026-05-01T00:00:00.000Z' }],
      suppressions: [{ reason: 'hard-bounce' }],
      messages: { length: 2 },
      fileRows: { length: 4 },
    });

    expect(await tenant.api('people.erase', { person: 'z1' })).toMatchObject({ contacts: 1, closedAt: null });
    await until('the finished task is blanked', async () => (await tenant.rows(fromFile.id))[0].address === '');
    expect(await tenant.api('erasures.list', {})).toMatchObject([{ closedAt: null }]);
    await tenant.api('tasks.stop', { id: waiting });
    await until('the erasure has closed', async () => (await tenant.api('erasures.list', {}))[0].closedAt);

    const [{ id: tenantId }] = await fanfare.query('select id from tenants where name = $1', tenant.name);
    const tables = await fanfare.query(
      "select table_name as name from information_schema.columns where table_schema = 'public' and column_name = 'tenant_id' and table_name <> 'suppression_events'",
    );
    for (const { name } of tables) {
      expect(
        JSON.stringify(await fanfare.query(`select * from ${name} where tenant_id = $1`, tenantId)),
        name,
      ).not.toMatch(secrets);
    }
    const stored = (
      await readdir(join(fanfare.env.FANFARE_STORE, tenantId), { recursive: true, withFileTypes: true })
    ).filter((entry) => entry.isFile());
    const contents = await Promise.all(stored.map(({ parentPath, name }) => readFile(join(parentPath, name), 'utf8')));
    expect(contents.join()).not.toMatch(secrets);
    expect(contents.filter((content) => content.includes('Bo')).length).toBe(5);

    const again = await tenant.deliver({
      ...options,
      rule: 'again',
      csv: csvOf('phone', ['+31610000007', '+31610000008']),
    });
    expect(outcomes(await tenant.rows(again.id))).toEqual(['skipped opted-out', 'sent']);
    expect(
      (await tenant.api('people.export', { person: 'zelda@example.com' })).suppressions
        .map(({ reason }) => reason)
        .sort(),
    ).toEqual(['hard-bounce', 'opted-out']);
    const rerun = await tenant.closed((await tenant.api('rules.run', { name: 'sale' }))[0].id);
    expect(outcomes(await tenant.rows(rerun.id))).toEqual(['skipped no-address', 'sent', 'skipped no-address']);
  });
});
