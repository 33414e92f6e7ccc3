// What an editor with a form needs of the API.
import { describe, expect, test } from 'vitest';
import { approveAll } from '../support/channels.ts';
import { csvOf, dayIn, phone, phones } from '../support/fanfare.ts';
import { until } from '../support/processes.ts';
import { startGateway } from '../support/vendors.ts';
import { fanfare } from './shared.ts';

const names = (entries) => entries.map(({ name }) => name);

describe.concurrent('editing', () => {
  test('lists are searched and paged, and an edit never undoes one that came between', async () => {
    const tenant = await fanfare.tenant();
    const { api } = tenant;
    await tenant.apply({ csv: csvOf('phone', phones(1)), provider: { url: 'http://127.0.0.1:9' } });
    await tenant.configure({
      templates: ['a_b', 'axb', 'Ab'].map((name) => ({ name, channel: 'email', subject: 'S', text: 'T' })),
    });
    expect(names(await api('templates.list', { search: 'A_' }))).toEqual(['a_b']);
    expect(names(await api('templates.list', { channel: 'sms' }))).toEqual(['sale']);
    expect(await api('templates.list', { limit: 2, offset: 1 })).toEqual((await api('templates.list', {})).slice(1, 3));

    const put = (text, basedOn) =>
      api('templates.put', { name: 'sale', spec: { name: 'sale', channel: 'sms', text }, basedOn });
    await expect(put('New', 0)).rejects.toThrow('The name sale is taken');
    const { version, approvedVersion: _, ...spec } = await api('rules.get', { name: 'sale' });
    await put('First', 1);
    await expect(put('Second', 1)).rejects.toThrow('has been changed since you opened it');
    // The template's edit gave the rule a version, but left its fields alone.
    await api('rules.put', { name: 'sale', spec: { ...spec, campaign: 'mine' }, basedOn: version });
    await expect(api('rules.put', { name: 'sale', spec, basedOn: version })).rejects.toMatchObject({
      code: 'conflict',
    });
    expect((await api('rules.versions', { name: 'sale' })).map((one) => one.version)).toEqual([3, 2, 1]);
    expect((await api('rules.diff', { name: 'sale' })).diff).toContain('+campaign: mine');
  });

  test('columns of any name are previewed, renamed and left out', async () => {
    const { api, importCsv } = await fanfare.tenant();
    const csv = 'Clientes\nCorreo;Nombre;Notas\nann@example.com;Ann;x\nnobody;Bob;y\n';
    expect(await api('files.peek', {}, new Blob([csv]))).toEqual({
      columns: ['correo', 'nombre', 'notas'],
      rows: [
        ['ann@example.com', 'Ann', 'x'],
        ['nobody', 'Bob', 'y'],
      ],
    });
    const cut = Buffer.from(csv + 'rene@example.com;"René";é\n'.repeat(60_000))
      .subarray(0, -2)
      .subarray(0, (1 << 20) + 1);
    expect((await api('files.peek', {}, new Blob([cut]))).rows).toHaveLength(5);

    await expect(api('files.upload', {}, new Blob([csv]))).rejects.toThrow(
      'no header with a column named email or phone',
    );
    await expect(api('files.upload', { columns: 'correo=email,nombre=email' }, new Blob([csv]))).rejects.toThrow(
      'two columns named email',
    );
    const columns = 'Correo=email,nombre=First Name,notas=';
    const { id } = await api('files.upload', { columns }, new Blob([csv]));
    expect(await api('files.check', { id })).toMatchObject({
      columns: ['email', 'first_name'],
      rows: 2,
      problems: [{ line: 4, reason: 'invalid-address' }],
    });
    expect(await importCsv(csv, { columns })).toMatchObject({ created: 1, rejected: 1 });
    expect((await api('contacts.list', {}))[0].attributes).toEqual({ first_name: 'Ann' });
  });

  test('a rule is simulated, and a template previewed, before either is saved', async () => {
    const tenant = await fanfare.tenant();
    await tenant.apply({ csv: csvOf('phone', phones(3)), provider: { url: 'http://127.0.0.1:9' } });
    await tenant.api('suppressions.add', { channel: 'sms', addresses: [phone(0)] });
    const simulate = (text) =>
      tenant.api('rules.simulate', {
        name: 'new',
        spec: {
          name: 'new',
          audience: 'sale',
          schedule: 'now',
          send: [{ channel: 'sms', provider: `${tenant.name}-sms`, template: { text } }],
        },
      });
    expect(await simulate('Yo {{ name }}')).toMatchObject({
      version: 0,
      channels: [{ counts: { sent: 2, skipped: 1 } }],
    });
    await expect(simulate('{{ nmae }}')).rejects.toThrow('has no column nmae');
    expect(names(await tenant.api('rules.list', {}))).toEqual(['sale']);

    const spec = { name: 'new', channel: 'sms', text: '{{ name }} {{ code }} {{ code }} {{ city | default: "home" }}' };
    expect(
      await tenant.api('templates.preview', { name: 'new', spec, audience: 'sale', standIns: true }),
    ).toMatchObject({ text: 'N0 [code] [code] home', standIns: ['code'] });
  });

  test('a schedule is put in words, with its next times', async () => {
    const { api } = await fanfare.tenant();
    const schedule = { cron: '30\t2 * * SUN', timeZone: 'Europe/Amsterdam' };
    expect(await api('schedules.preview', { schedule, validFrom: '2099-03-22', validUntil: '2099-04-05' })).toEqual({
      words: 'At 02:30, on Sunday (Europe/Amsterdam)',
      // The clocks skip the second.
      times: ['2099-03-22T01:30:00.000Z', '2099-03-29T01:00:00.000Z', '2099-04-05T00:30:00.000Z'],
    });
    expect((await api('schedules.preview', { schedule: { ...schedule, cron: '@daily' } })).times).toHaveLength(5);
    await expect(api('schedules.preview', { schedule: { ...schedule, cron: '61 * * * *' } })).rejects.toThrow(
      "can't be used",
    );
  });

  test('rules show their state and size, the calendar their days, and a task its shards and nodes', async () => {
    const [tenant, gateway] = [await fanfare.tenant(), await startGateway()];
    const { api } = tenant;
    const options = { csv: csvOf('phone', [...phones(3), 'none']), provider: { url: gateway.url } };
    await api('suppressions.add', { channel: 'sms', addresses: [phone(0)] });
    const { id } = await tenant.deliver(options);
    expect(await api('tasks.breakdown', { id })).toEqual({
      shards: [{ shard: 0, rows: 4, done: 4 }],
      nodes: [
        { node: 'audience', outcome: 'skipped', reason: 'invalid-address', count: 1 },
        { node: 'opt-outs', outcome: 'skipped', reason: 'opted-out', count: 1 },
      ],
    });

    const later = {
      ...options,
      csv: csvOf('phone', phones(2)),
      schedule: { cron: '0 9,10 * * *', timeZone: 'UTC' },
      validFrom: dayIn(2),
      validUntil: dayIn(5),
    };
    await approveAll(tenant, await tenant.apply({ ...later, rule: 'daily' }));
    await approveAll(tenant, await tenant.apply({ ...later, rule: 'held' }));
    await api('rules.pause', { name: 'held' });
    await tenant.apply({ ...options, rule: 'asked' });
    await api('approvals.reject', {
      id: (await tenant.apply({ ...options, rule: 'refused' })).approvals[0].id,
      reason: 'No',
    });
    await until('its plans exist', async () => (await api('plans.list', { rule: 'daily' })).length === 2);

    const { states, rules } = await api('rules.overview', {});
    expect(rules.map(({ name, state }) => `${name} ${state}`)).toEqual([
      'asked awaiting-approval',
      'daily scheduled',
      'held paused',
      'refused not-approved',
      'sale finished',
    ]);
    expect(states.map(({ count }) => count)).toEqual([1, 1, 1, 0, 1, 1]);
    expect(rules[1]).toMatchObject({ size: 2, nextAt: `${dayIn(2)}T09:00:00.000Z`, channels: ['sms'] });
    expect((await api('rules.overview', { order: 'size', limit: 1 })).rules).toMatchObject([{ name: 'sale', size: 4 }]);

    const days = await api('plans.calendar', { from: dayIn(-1), days: 8 });
    const daysOf = (name) => days.flatMap(({ rules }) => rules.filter(({ rule }) => rule === name).map(({ at }) => at));
    expect(daysOf('daily')).toEqual([2, 3, 4, 5].map((ahead) => `${dayIn(ahead)}T09:00:00.000Z`));
    expect([daysOf('sale').length, daysOf('asked').length, daysOf('held').length]).toEqual([1, 0, 0]);
  });

  test("a provider's quotas change without its secrets, and its health shows a hold", async () => {
    const [tenant, gateway] = [await fanfare.tenant(), await startGateway()];
    const name = `${tenant.name}-sms`;
    const applied = await tenant.apply({
      csv: csvOf('phone', phones(2)),
      provider: { url: gateway.url, headers: { 'x-key': 'hunter2' } },
    });
    const { version: _, ...spec } = await tenant.api('providers.get', { name });
    await tenant.api('providers.adjust', { name, spec: { ...spec, rate: 500 } });
    await expect(
      tenant.api('providers.adjust', { name, spec: { ...spec, url: 'http://127.0.0.1:9' } }),
    ).rejects.toThrow('Unrecognized key');
    expect((await tenant.api('providers.get', { name })).rate).toBe(500);

    await approveAll(tenant, applied);
    const health = async () => (await tenant.api('providers.health', {})).find((one) => one.name === name);
    await until('both are counted', async () => (await health()).sent === 2, 60_000, 200);
    expect(gateway.requests[0].headers['x-key']).toBe('hunter2');
    await tenant.api('holds.add', { scope: 'provider', name });
    expect((await health()).health).toBe('held');
    await tenant.api('holds.release', { scope: 'provider', name });
  });
});

test.concurrent('a preview with stand-ins shows a template that loops over a list that nobody has given', async () => {
  const spec = {
    name: 'basket',
    channel: 'sms',
    text: 'Hi {{ name }}{% for item in items %} {{ item.title }}{% endfor %}!',
  };
  const preview = await (await fanfare.tenant()).api('templates.preview', { name: 'basket', spec, standIns: true });
  expect(preview).toMatchObject({ text: 'Hi [name]!', standIns: ['name', 'items'] });
});
