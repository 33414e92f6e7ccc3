import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { afterAll, describe, expect, test } from 'vitest';
import { runImport } from '../../domain/imports/imports.ts';
import { csvOf, mailboxes, outcomes, phone } from '../support/fanfare.ts';
import { until } from '../support/processes.ts';
import { startRelay } from '../support/vendors.ts';
import { fanfare } from './shared.ts';

const dir = await mkdtemp(join(tmpdir(), 'fanfare-contacts-'));
afterAll(() => rm(dir, { recursive: true }));

const all = (tenant) => tenant.api('contacts.list', {});
const named = async (tenant) => (await all(tenant)).map(({ email, attributes }) => [email, attributes.name]).sort();
const rejectedOf = async (tenant, { id }) => text(await tenant.api('imports.rejected', { id }));

describe.concurrent('importing', () => {
  test.each([
    ['a byte order mark and CRLF', '\uFEFFEmail,Name\r\na@example.com,Ann\r\n', 'Ann'],
    ['semicolons and a quoted one', 'email;name\na@example.com;"Lee; Ann"\n', 'Lee; Ann'],
  ])('a file with %s gives one contact', async (_what, csv, name) => {
    const tenant = await fanfare.tenant();
    expect(await tenant.importCsv(csv)).toMatchObject({ rows: 1, done: 1, created: 1, rejected: 0 });
    expect(await named(tenant)).toEqual([['a@example.com', name]]);
  });

  test.each([
    ['windows-1252', [0x52, 0x65, 0x6e, 0xe9], 'René'],
    ['gbk', [0xc3, 0xc0, 0xc1, 0xe1], '美玲'],
  ])('bytes in %s are refused with their line, until the encoding is named', async (encoding, bytes, name) => {
    const tenant = await fanfare.tenant();
    const path = join(dir, `${encoding}.csv`);
    await writeFile(
      path,
      Buffer.concat([
        Buffer.from('email,name\nb@example.com,Bo\na@example.com,'),
        Buffer.from(bytes),
        Buffer.from('\n'),
      ]),
    );
    const refused = await tenant.cli(['contacts', 'import', path]);
    expect([refused.exitCode, refused.stderr]).toEqual([1, expect.stringMatching(/Line 3 .*--encoding/)]);
    expect(await all(tenant)).toEqual([]);
    expect((await tenant.cli(['contacts', 'import', path, '--encoding', encoding])).exitCode).toBe(0);
    expect(await named(tenant)).toContainEqual(['a@example.com', name]);
  });

  test('rejected rows are written to a file with their causes, and can be mended and imported', async () => {
    const tenant = await fanfare.tenant();
    const csv = ['phone,name,time zone', '+31610000001,Ann,', '4.47912E+11,=Bo,', '+31610000003,Cy,Mars/Base', ',Di,'];
    await writeFile(join(dir, 'list.csv'), csv.join('\n'));
    const { stdout } = await tenant.cli(['contacts', 'import', 'list.csv', '--json'], { cwd: dir });
    const result = JSON.parse(stdout);
    expect(result).toMatchObject({ rows: 4, created: 1, rejected: 3 });

    const rejected = await readFile(join(dir, result.rejectedFile), 'utf8');
    expect(rejected.trim().split('\n')).toEqual([
      'rejected_line,rejected_because,phone,name,time_zone',
      expect.stringMatching(/^3,phone: a spreadsheet rounded it.*,4\.47912E\+11,"'=Bo",$/),
      expect.stringMatching(/^4,time zone: .*,\+31610000003,Cy,Mars\/Base$/),
      '5,it has no email or phone,,Di,',
    ]);
    await tenant.importCsv(rejected.replace('4.47912E+11', '+447912345678'));
    expect(await tenant.api('contacts.list', { address: '+44 7912 345678' })).toMatchObject([
      { attributes: { name: '=Bo' } },
    ]);
  });

  test('an opted-out address that is imported again gets its new name, and stays opted out', async () => {
    const [tenant, relay] = [await fanfare.tenant(), await startRelay()];
    await tenant.importCsv('email,name,city\nann@example.com,Ann,Delft');
    await tenant.api('suppressions.add', { channel: 'email', addresses: ['ann@example.com'] });
    const again = await tenant.importCsv('email,name,city,status,email_consent\nANN@example.com,Anna,,enabled,yes');
    expect(again).toMatchObject({ created: 0, updated: 1 });
    expect(await all(tenant)).toMatchObject([{ attributes: { name: 'Anna', city: 'Delft' } }]);
    const task = await tenant.deliver({ audience: { segment: { all: [] } }, provider: { url: relay.url } });
    expect(outcomes(await tenant.rows(task.id))).toEqual(['skipped opted-out']);
  });

  test("listmonk's export keeps its attributes and its blocklist, even where a row is rejected", async () => {
    const tenant = await fanfare.tenant();
    const time = '2026-03-01 10:00:00.123456 +0000 UTC';
    const csv = [
      'uuid,email,name,attributes,status,created_at,updated_at',
      `u1,ann@example.com,Ann,"{""city"": ""Köln"", ""projects"": 3, ""stack"": {""tools"": [""go""]}}",enabled,${time},${time}`,
      `u2,bo@example.com,Bo,{},blocklisted,${time},${time}`,
      `u3,cy@example.com,Cy,{broken,blocklisted,${time},${time}`,
    ];
    expect(await tenant.importCsv(csv.join('\n'))).toMatchObject({ created: 2, rejected: 1 });
    expect(await tenant.api('contacts.get', { id: 'u1' })).toMatchObject({
      attributes: { name: 'Ann', city: 'Köln', projects: 3, stack: { tools: ['go'] } },
    });
    expect(await tenant.api('suppressions.list', {})).toMatchObject([
      { address: 'bo@example.com', reason: 'blocked' },
      { address: 'cy@example.com', reason: 'blocked' },
    ]);
    const segment = {
      all: [
        { field: 'stack.tools', op: 'has', value: 'go' },
        { field: 'created_at', op: 'on', value: '2026-03-01' },
      ],
    };
    expect(await tenant.api('audiences.preview', { segment })).toMatchObject({ count: 1, warnings: [] });
  });

  test('a status bars the contact also where its row has no address, or has shifted', async () => {
    const tenant = await fanfare.tenant();
    await tenant.importCsv('id,email,phone\n42,ann@example.com,+31610000001');
    await tenant.importCsv('id,status\n42,Unsubscribed');
    const shifted = await tenant.importCsv('name,email,status\nLee, Bo,bo@example.com,blocklisted');
    expect(
      (await tenant.api('suppressions.list', {}))
        .map(({ channel, address, reason }) => `${channel} ${address} ${reason}`)
        .sort(),
    ).toEqual([
      'email ann@example.com opted-out',
      'email bo@example.com blocked',
      ...['sms', 'voice', 'whatsapp'].map((channel) => `${channel} +31610000001 opted-out`),
    ]);
    const rejected = await rejectedOf(tenant, shifted);
    expect(rejected).toMatch(/,Lee,Bo,bo@example.com,blocklisted\n$/);
    expect(await tenant.importCsv(rejected)).toMatchObject({ created: 0, rejected: 1 });
  });

  test("a list's own brand column narrows no opt-out, and a wrong topic widens one", async () => {
    const tenant = await fanfare.tenant();
    await tenant.importCsv('email,brand\na@example.com,Outlet', {}, 'suppressions');
    expect(
      await tenant.importCsv(`address,topic\nb@example.com,${'x'.repeat(99)}🙂`, {}, 'suppressions'),
    ).toMatchObject({ created: 1, rejected: 1 });
    expect(await tenant.api('suppressions.list', {})).toMatchObject(Array(2).fill({ brand: '', topic: '' }));
  });

  test("a spreadsheet's dates are never guessed", async () => {
    const tenant = await fanfare.tenant();
    const csv = 'id,born\n1,01/02/1990\n2,1990/2/1\n3,1/2/90\n4,13/02/1990\n5,1.2.3';
    expect(await rejectedOf(tenant, await tenant.importCsv(csv))).toMatch(/2,.*--dates dmy.*,1,01\/02\/1990/);
    expect(await rejectedOf(tenant, await tenant.importCsv(csv, { dates: 'mdy' }))).toMatch(
      /two digits.*\n.*no date in the order mdy/,
    );
    expect((await all(tenant)).map(({ attributes }) => attributes.born)).toEqual(['1990-01-02', '1990-02-01', '1.2.3']);
  });

  test('numbers with separators and dates in words are converted when asked, and named when not', async () => {
    const tenant = await fanfare.tenant();
    const csv = 'id;spent;due\n1;1.234,50;5 July 2027\n2;15.000;31-Jan-2027\n3;1 234;Flat 3 or 4';
    expect((await tenant.importCsv(csv)).warnings).toEqual([
      expect.stringMatching(/^spent .*--decimal/),
      expect.stringMatching(/^due .*--dates/),
    ]);
    expect((await tenant.importCsv(csv, { decimal: 'comma', dates: 'dmy' })).warnings).toEqual([]);
    expect((await all(tenant)).map(({ attributes }) => attributes)).toEqual([
      { spent: '1234.50', due: '2027-07-05' },
      { spent: '15000', due: '2027-01-31' },
      { spent: '1234', due: 'Flat 3 or 4' },
    ]);
  });

  test('awkward text survives an import, alone or among known contacts, and a segment', async () => {
    const tenant = await fanfare.tenant();
    const name = 'a\\N\tb\n\\.\n"c" \\';
    const row = (id) => `${id},"${name.replaceAll('"', '""')}","x""\\y;null"`;
    expect(await tenant.importCsv(`id,name,tags\n${row('\\N')}`)).toMatchObject({ created: 1 });
    expect(await tenant.importCsv(`id,name,tags\n${['a', 'b', 'c', '\\N'].map(row).join('\n')}`)).toMatchObject({
      created: 3,
      updated: 1,
    });
    expect(await all(tenant)).toMatchObject(Array(4).fill({ attributes: { name }, tags: ['x"\\y', 'null'] }));
    const { sample } = await tenant.api('audiences.preview', { segment: { field: 'name', op: 'in', value: [name] } });
    expect(sample).toMatchObject(Array(4).fill({ name }));
  });

  test('an import that is cut off goes on from its watermark, and two attempts count each row once', async () => {
    const tenant = await fanfare.tenant();
    const csv = `${csvOf('email', mailboxes(40_000))}broken,X\n`;
    const { id } = await tenant.api('contacts.import', {}, new Blob([csv]));
    let beats = 0;
    const dying = runImport(fanfare.platform, id, () => {
      if (++beats > 50) throw new Error('killed');
    });
    await dying.catch(() => {});
    const done = await until('it has closed', () =>
      tenant.api('imports.get', { id }).then((found) => found.closedAt && found),
    );
    expect([done.done, done.created + done.updated, done.rejected]).toEqual([40_001, 40_000, 1]);
    expect((await tenant.api('audiences.preview', { segment: { all: [] } })).count).toBe(40_000);
  });

  test('opt-outs go out and come back as CSV, whole', async () => {
    const [tenant, other] = [await fanfare.tenant(), await fanfare.tenant()];
    for (const one of [tenant, other]) await one.configure({ topics: [{ name: 'sales' }] });
    const list = await tenant.importCsv(
      'E-mail;Mobile;Reason\n+a@example.com;06 1000 0001;too many\nb@example.com;12;',
      { country: 'NL' },
      'suppressions',
    );
    expect(list).toMatchObject({ created: 3, rejected: 1 });
    await tenant.api('suppressions.add', { channel: 'email', addresses: ['@Rival.example'], reason: 'blocked' });
    await tenant.api('suppressions.add', {
      channel: 'email',
      addresses: ['c@example.com'],
      brand: 'Outlet',
      topic: 'sales',
    });
    await tenant.api('people.erase', { person: 'd@example.com' });

    const { stdout } = await tenant.cli(['suppressions', 'export']);
    expect(stdout).not.toMatch(/,"?[@+][a-z]/);
    await writeFile(join(dir, 'opt-outs.csv'), stdout);
    await other.cli(['suppressions', 'import', join(dir, 'opt-outs.csv')]);
    const [ours, theirs] = await Promise.all(
      [tenant, other].map(async (one) =>
        (await one.api('suppressions.list', {})).map(({ createdAt, ...rest }) => rest),
      ),
    );
    expect(theirs).toEqual(ours);
    expect(ours.map(({ address }) => address.slice(0, 14))).toEqual([
      ...Array(3).fill('+31610000001'),
      '+a@example.com',
      '@rival.example',
      'b@example.com',
      'c@example.com',
      expect.stringMatching(/^sha256:/),
    ]);
  });
});

describe.concurrent('upserting', () => {
  test('changes apply in order: what is left out stays, null removes, and a bad one spoils no other', async () => {
    const tenant = await fanfare.tenant();
    const first = {
      id: 'a',
      email: 'Ann@example.com',
      phone: phone(1),
      language: 'pt_BR',
      attributes: { x: 1, y: 2 },
      tags: ['VIP', 'new'],
    };
    await tenant.api('contacts.upsert', { contacts: [first] });
    const result = await tenant.api('contacts.upsert', {
      contacts: [
        { email: 'ann@example.com', attributes: { x: null, z: [3] }, tags: ['gold'], removeTags: ['new'] },
        { email: 'nonsense' },
        { id: 'a', phone: null, attributes: { z: 'tab\there' }, removeTags: ['gold'] },
        { id: 'a', tags: ['new'] },
      ],
    });
    expect(result).toEqual({
      created: 0,
      updated: 3,
      ids: ['a', null, 'a', 'a'],
      rejected: [{ index: 1, cause: 'email: it is not an email address' }],
    });
    const [contact] = await all(tenant);
    expect(contact).toMatchObject({ email: 'ann@example.com', phone: null, language: 'pt-BR', tags: ['vip', 'new'] });
    expect(contact.attributes).toEqual({ y: 2, z: 'tab\there' });
    expect(await tenant.api('tags.list', {})).toEqual([
      { tag: 'new', contacts: 1 },
      { tag: 'vip', contacts: 1 },
    ]);
    expect(await tenant.api('contacts.delete', { ids: ['a', 'b'] })).toEqual({ deleted: 1 });
  });

  test('people who share a phone stay apart, and a change that could mean either is rejected', async () => {
    const tenant = await fanfare.tenant();
    const upsert = (...contacts) => tenant.api('contacts.upsert', { contacts });
    await upsert({ phone: phone(1) });
    expect(
      await upsert({ email: 'a@example.com', phone: phone(1) }, { email: 'b@example.com', phone: phone(1) }),
    ).toMatchObject({ created: 1, updated: 1 });
    expect((await upsert({ phone: phone(1), tags: ['x'] })).rejected).toMatchObject([
      { cause: expect.stringContaining('several contacts') },
    ]);
    await expect(tenant.api('people.erase', { person: phone(1) })).rejects.toThrow('Name one by its id');
  });

  test('two requests at once create a person once', async () => {
    const tenant = await fanfare.tenant();
    const contacts = mailboxes(500).map((email) => ({ email }));
    const results = await Promise.all(
      [contacts, contacts.toReversed()].map((some) => tenant.api('contacts.upsert', { contacts: some })),
    );
    expect(results.map(({ created }) => created).sort()).toEqual([0, 500]);
  });
});
