import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import PostalMime from 'postal-mime';
import { afterAll, describe, expect, test } from 'vitest';
import { csvOf, outcomes, phone, phones } from '../support/fanfare.ts';
import { until } from '../support/processes.ts';
import { startGateway, startRelay } from '../support/vendors.ts';
import { fanfare } from './shared.ts';

const dir = await mkdtemp(join(tmpdir(), 'fanfare-content-'));
afterAll(() => rm(dir, { recursive: true }));

const GIF = Buffer.from('47494638396101000100800000000000ffffff2c00000000010001000002024401003b', 'hex');
const mails = (relay) => Promise.all(relay.received.map(({ raw }) => PostalMime.parse(raw)));
const linkOf = (mail) => mail.headers.find(({ key }) => key === 'list-unsubscribe')?.value.slice(1, -1);

async function setUp(answer) {
  const [tenant, gateway] = [await fanfare.tenant(), await startGateway(answer)];
  return { tenant, gateway, options: { csv: csvOf('phone', phones(1)), provider: { url: gateway.url } } };
}

describe.concurrent('versions', () => {
  test('a draft changes no rule until it is published, and any version can be compared or brought back', async () => {
    const { tenant, gateway, options } = await setUp();
    await tenant.deliver(options);
    const name = 'sale';
    const draft = await tenant.configure({
      templates: [{ name, channel: 'sms', text: 'Hello {{ name }}', draft: true }],
    });
    expect(draft.approvals).toEqual([]);
    expect((await tenant.cli(['templates', 'diff', name])).stdout).toMatch(
      /\+draft: true\n.*\n +-text: Hi {{ name }}\n +\+text: Hello/,
    );

    const published = await tenant.cli(['templates', 'publish', name]);
    expect(published.stdout).toContain('The rule sale waits for approval');
    const { approvals } = await tenant.api('templates.rollback', { name, to: 1 });
    expect(await tenant.api('templates.versions', { name })).toMatchObject(
      [4, 3, 2, 1].map((version) => ({ version, draft: version === 2 })),
    );
    await tenant.api('approvals.approve', { id: approvals[0].id });
    const task = await tenant.closed((await tenant.api('rules.run', { name }))[0].id);
    expect(await tenant.rows(task.id)).toMatchObject([{ version: '3', template: 'sale@4' }]);
    expect(gateway.received.map(({ text }) => text)).toEqual(['Hi N0', 'Hi N0']);
    await expect(tenant.apply({ ...options, rule: 'new', template: { draft: true } })).rejects.toThrow(
      'or is only a draft',
    );
  });

  test("a template can't be archived while an approved rule uses it, and a roll-back restores it", async () => {
    const { tenant, gateway, options } = await setUp();
    await tenant.deliver(options);
    const [{ id }] = (await tenant.apply({ ...options, send: { template: { text: 'Inline {{ name }}' } } })).approvals;
    await expect(tenant.api('templates.archive', { name: 'sale' })).rejects.toThrow(
      'an approved version of the rule sale still uses it',
    );
    await tenant.api('approvals.approve', { id });
    await tenant.api('templates.archive', { name: 'sale' });
    expect(await tenant.api('templates.list', {})).toEqual([]);
    await tenant.closed((await tenant.api('rules.run', { name: 'sale' }))[0].id);
    expect(gateway.received.at(-1).text).toBe('Inline N0');
    expect((await tenant.api('templates.rollback', { name: 'sale', to: 1 })).changes).toMatchObject([
      { action: 'create', version: 2 },
    ]);
  });

  test('100 recipients, paused at 40 and amended: 40 get the old text, 60 the new, nobody two', async () => {
    // The fortieth is throttled for good until the pause, which holds the provider with nothing claimed.
    let open = false;
    const {
      tenant,
      gateway,
      options: given,
    } = await setUp(() => (gateway.received.length < 40 || open ? {} : { status: 429 }));
    const options = { csv: csvOf('phone', phones(100)), provider: { ...given.provider, batchSize: 1, concurrency: 1 } };
    const id = await tenant.launch({ ...options, template: { text: 'Hi {{ name }}, teh sale' } });
    await until('the provider throttles', () => gateway.requests.length > 40);
    const amend = () => tenant.api('tasks.amend', { id });
    await expect(amend()).rejects.toThrow('must be paused');
    await tenant.api('tasks.pause', { id });
    await tenant.task(id, ({ counts }) => counts.sent === 40);

    const revise = async (change) =>
      (await tenant.apply({ ...options, template: { text: 'Hi {{ name }}, the sale' }, ...change })).approvals[0].id;
    const split = await revise({ holdout: 10 });
    await expect(amend()).rejects.toThrow('no newer approved version');
    await tenant.api('approvals.approve', { id: split });
    await expect(amend()).rejects.toThrow('splits the recipients differently');
    const also = { scenes: [{ name: 'receipt', transactional: true }] };
    await tenant.api('approvals.approve', { id: await revise({ scene: 'receipt', also }) });
    await expect(amend()).rejects.toThrow('was approved with another');
    expect((await tenant.api('approvals.approve', { id: await revise() })).note).toContain(`fanfare tasks amend ${id}`);
    expect((await tenant.cli(['tasks', 'amend', id])).exitCode).toBe(0);
    open = true;
    await tenant.api('tasks.resume', { id });
    expect(await tenant.closed(id)).toMatchObject({ version: 4, counts: { sent: 100 } });

    expect(gateway.addresses().sort()).toEqual(phones(100));
    expect(gateway.received.map(({ text }) => text.includes('teh'))).toEqual(phones(100).map((_, at) => at < 40));
    const got = new Map(gateway.received.map(({ to, text }) => [to, text.includes('teh') ? '1 sale@1' : '4 sale@2']));
    expect(
      new Map((await tenant.rows(id)).map(({ address, version, template }) => [address, `${version} ${template}`])),
    ).toEqual(got);
  });
});

describe.concurrent('rendering', () => {
  test('an apply file with MJML, snippets, an image and languages gives each reader a whole, lawful mail', async () => {
    const [tenant, relay] = [await fanfare.tenant(), await startRelay()];
    await writeFile(join(dir, 'logo.gif'), GIF);
    await writeFile(
      join(dir, 'readers.csv'),
      'email,name,language,market\na@example.com,<Ann>,,\nb@example.com,Bram,nl_BE,\nc@example.com,Cees,,nl',
    );
    await writeFile(
      join(dir, 'mail.yaml'),
      `
providers: [{ name: ${tenant.name}, channel: email, type: smtp, url: "${relay.url}", concurrency: 1 }]
senders: [{ name: shop, channel: email, from: news@example.com, postalAddress: "Kade 1\\n1011 Amsterdam" }]
markets: [{ name: NL, language: nl }]
scenes: [{ name: sale, placeholders: { off: 10, shop: Example } }]
audiences: [{ name: readers, file: readers.csv }]
images: [{ name: logo, file: logo.gif }]
snippets:
  - { name: hello, text: "Hello {{ name }} & co", languages: { nl: "Hallo {{ name }}" } }
templates:
  - name: sale
    channel: email
    subject: "{{ off }}% off at {{ shop }} on {{ send_date }}"
    languages: { nl: { subject: "{{ off }}% korting" } }
    utm: { source: fanfare }
    mjml: |
      <mjml><mj-body><mj-section><mj-column>
        <mj-image src="{% image "logo" %}" />
        <mj-text>{% snippet "hello" %} <a href="{{ view_url }}">View</a></mj-text>
        <mj-button href="https://example.com/sale#top">Go</mj-button>
      </mj-column></mj-section></mj-body></mjml>
rules:
  - { name: sale, audience: readers, schedule: now, scene: sale, placeholders: { off: 20 },
      send: [{ channel: email, template: sale, provider: ${tenant.name}, sender: shop }] }`,
    );
    const applied = await tenant.cli(['apply', join(dir, 'mail.yaml'), '--json']);
    await tenant.api('approvals.approve', { id: JSON.parse(applied.stdout).approvals[0].id });
    await until('all three have come', () => relay.received.length === 3);
    relay.received.sort((a, b) => a.to.localeCompare(b.to));
    const [ann, bram, cees] = await mails(relay);

    expect(ann.subject).toMatch(/^20% off at Example on \d{4}-\d\d-\d\d$/);
    expect([bram.subject, cees.subject]).toEqual(['20% korting', '20% korting']);
    expect(ann.html).toContain('Hello &lt;Ann&gt; &amp; co');
    expect(ann.html).toContain('href="https://example.com/sale?utm_source=fanfare#top"');
    expect(bram.html).toMatch(/Hallo Bram.*Kade 1, 1011 Amsterdam<br><a href="[^"]+"[^>]*>Afmelden<\/a><\/p><\/body>/s);
    expect(bram.text).toContain(`Afmelden (${linkOf(bram)})`);

    const image = await fetch(/<img[^>]* src="([^"]+)"/.exec(ann.html)[1]);
    expect([image.headers.get('content-type'), Buffer.from(await image.arrayBuffer())]).toEqual(['image/gif', GIF]);
    const viewUrl = /href="([^"]+)">View/.exec(bram.html)[1];
    const view = await fetch(viewUrl);
    const withoutLinks = (html) =>
      html
        .replace(/\/[uv]\/[\w-]+/g, '')
        .replaceAll('\r', '')
        .trim();
    expect(withoutLinks(await view.text())).toBe(withoutLinks(bram.html));
    expect(view.headers.get('content-security-policy')).toMatch(/^sandbox .*default-src 'none'/);
    expect((await fetch(viewUrl.replace('/v/', '/u/'), { method: 'POST' })).status).toBe(404);

    expect(JSON.parse((await tenant.cli(['apply', join(dir, 'mail.yaml'), '--json'])).stdout).changes).toEqual([]);
    expect((await tenant.configure({ snippets: [{ name: 'hello', text: 'Hi' }] })).approvals).toMatchObject([
      { rule: 'sale' },
    ]);
    await expect(tenant.api('images.delete', { name: 'logo' })).rejects.toThrow(
      'template sale: it needs the image logo',
    );
    await expect(tenant.api('images.upload', {}, new Blob(['<svg onload="x()"/>']))).rejects.toThrow(
      'PNG, JPEG, GIF or WebP',
    );
  });

  test("declared variables are checked when the rule is saved, and on each row; an SMS gets its sender's line and its limit", async () => {
    const { tenant, gateway, options } = await setUp();
    const variables = {
      name: { maxLength: 200, default: 'you' },
      points: { type: 'number' },
      note: { required: false },
    };
    const template = { text: '{{ name }}: {{ points }}{{ note }}', variables, maxSegments: 1 };
    await expect(tenant.apply({ ...options, template })).rejects.toThrow('needs {{ points }}');
    await expect(tenant.apply({ ...options, template, placeholders: { points: 'many' } })).rejects.toThrow(
      'the value of points is not a number',
    );

    const rows = [',19.90', 'Bo,many', `${'x'.repeat(201)},1`, `${'é'.repeat(140)},1`, `${'ê'.repeat(60)},1`, 'Cy,'];
    const task = await tenant.deliver({
      ...options,
      template,
      csv: `phone,name,points\n${rows.map((row, at) => `${phone(at)},${row}`).join('\n')}`,
      send: { sender: 'shop' },
      also: { senders: [{ name: 'shop', channel: 'sms', from: 'Shop', optOutLine: 'Stop? Text 99' }] },
    });
    expect((await tenant.rows(task.id)).map(({ reason, detail }) => `${reason} ${detail}`.trim())).toEqual([
      '',
      'invalid-placeholder line 3: points is not a number such as 12.50',
      'invalid-placeholder line 4: name is longer than 200 characters',
      '',
      'too-long 2 segments of ucs-2, and the limit is 1',
      'missing-placeholder line 7: points has no value',
    ]);
    expect(gateway.received[0].text).toBe('you: 19.90\nStop? Text 99');
  });

  test('a preview renders a real row, with its segments and cost', async () => {
    const { tenant, options } = await setUp();
    await tenant.apply({
      csv: `phone,name\n${phone(0)},Ann\n${phone(1)},${'李'.repeat(70)}`,
      provider: { ...options.provider, price: 0.07 },
    });
    const { stdout } = await tenant.cli([
      'templates',
      'preview',
      'sale',
      '--rule',
      'sale',
      '--row',
      '2',
      '--template-version',
      '1',
      '--json',
    ]);
    expect(JSON.parse(stdout)).toMatchObject({ address: phone(1), encoding: 'ucs-2', segments: 2, cost: 0.14 });
    const spec = { name: 'new', channel: 'sms', text: '{{ name }} {{ x }}' };
    await expect(tenant.api('templates.preview', { name: 'new', spec, audience: 'sale' })).rejects.toThrow(
      'x has no value',
    );
    expect(
      await tenant.api('templates.preview', { name: 'new', spec, audience: 'sale', values: { x: 1 } }),
    ).toMatchObject({ text: 'Ann 1', segments: 1 });
  });

  test('a colleague who unsubscribes from a test changes nothing for the contact, their caps or the reports', async () => {
    const [tenant, relay] = [await fanfare.tenant(), await startRelay()];
    await tenant.api('contacts.upsert', {
      contacts: [{ id: 'a', email: 'a@example.com', attributes: { name: 'Ann' } }],
    });
    await tenant.api('suppressions.add', { channel: 'email', addresses: ['gone@example.com'] });
    const options = {
      audience: { segment: { all: [] } },
      provider: { url: relay.url, rate: 50 },
      also: { caps: [{ name: 'one', max: 1, per: 'week' }] },
    };
    const [{ id }] = (await tenant.apply(options)).approvals;

    const { stdout } = await tenant.cli([
      'templates',
      'test',
      'sale',
      '--rule',
      'sale',
      '--contact',
      'a',
      '--json',
      '--to',
      'gone@example.com',
      'colleague@example.com',
      'a@example.com',
    ]);
    expect(JSON.parse(stdout).results.map(({ outcome }) => outcome)).toEqual(['skipped', 'sent', 'sent']);
    const [mail] = await mails(relay);
    expect([mail.subject, mail.text.slice(0, 6), relay.received[0].to]).toEqual([
      '[Test] Sale',
      'Hi Ann',
      'colleague@example.com',
    ]);
    for (const method of ['GET', 'POST'])
      expect(await (await fetch(linkOf(mail), { method })).text()).toContain('from a test');

    expect((await tenant.api('suppressions.list', {})).length).toBe(1);
    for (const address of ['a@example.com', 'colleague@example.com'])
      expect(await tenant.api('messages.find', { address })).toEqual([]);
    await tenant.api('approvals.approve', { id });
    const task = await until('it has closed', async () =>
      (await tenant.api('tasks.list', {})).find(({ closedAt }) => closedAt),
    );
    expect(outcomes(await tenant.rows(task.id))).toEqual(['sent']);
  });

  test('tests are few', async () => {
    const { tenant, gateway, options } = await setUp();
    await tenant.apply(options);
    await tenant.api('suppressions.add', { channel: 'sms', addresses: phones(10).slice(5) });
    await expect(tenant.api('templates.test', { name: 'sale', rule: 'sale', to: phones(10).slice(5) })).rejects.toThrow(
      'Nothing was sent',
    );
    const send = () => tenant.api('templates.test', { name: 'sale', rule: 'sale', to: phones(5) });
    for (let count = 0; count < 19; count++) await send();
    await expect(send()).rejects.toMatchObject({ code: 'too-many' });
    expect(gateway.received.map(({ text }) => text)).toEqual(Array(95).fill('[Test] Hi N0'));
  });
});
