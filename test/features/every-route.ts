import { expect, test } from 'vitest';
import { roles } from '../../schema/words.ts';
import { phone } from '../support/fanfare.ts';
import { until } from '../support/processes.ts';
import { approveAndClose, grantedTenant, withProvider } from './granted.ts';
import { fanfare } from './shared.ts';

const { FANFARE_URL } = fanfare.env;
const PASSWORD = 'correct horse battery';

test.concurrent('every route of the OpenAPI document leaks and changes nothing, without a token, for a lesser role, and for another tenant', async () => {
  const { operator, provider } = await withProvider();
  const senders = [{ name: 'victim', channel: 'sms', from: 'SECRET' }];
  await operator.configure({ providers: [{ name: `${provider}-inbox`, channel: 'inbox', type: 'inbox' }] });
  const victim = await grantedTenant(operator, 'victim', { providers: [provider, `${provider}-inbox`], senders });
  const stranger = await grantedTenant(operator, 'stranger', {});

  // Everything that the victim has is named "victim", and holds the word "secret".
  const address = '+31610000042';
  const file = await victim.upload(`phone,name\n${address},secret`);
  const image = await victim.api('images.upload', {}, new Blob(['GIF89a secret']));
  const name = 'victim';
  const specs = {
    markets: { name, language: 'nl' },
    topics: { name, label: 'secret' },
    caps: { name, max: 9, per: 'day', brand: 'secret' },
    budgets: { name, campaign: 'secret', daily: 9 },
    approvalPolicies: { name: 'plan', groups: [{ name: 'secret' }] },
    quietHours: { name, channels: ['email'], markets: ['secret'], from: '1:00', to: '2:00' },
    blockedWords: { name, words: ['secretive'] },
    consentRequirements: { name, channels: ['email'], markets: ['secret'] },
    webhooks: { name, url: 'https://secret.example.com', events: ['receipts'] },
    alertRules: { name, measure: 'failed', above: 1e6 },
    alertRoutes: { name, webhook: 'https://secret.example.com' },
    identityTypes: { name },
    eventSources: { name, fields: { secret: {} } },
    tables: { name, columns: ['secret'] },
    promotions: { name, prizes: [{ name: 'secret', stock: 2, odds: 100 }] },
    triggers: {
      name,
      operators: [
        { type: 'stream', name: 'secret', source: name },
        { type: 'sink', name: 'keep', from: 'secret', table: { name, key: 'event.id', values: {} } },
      ],
    },
    scenes: { name, placeholders: { word: 'secret' } },
    audiences: { name, file },
    images: { name, file: image.id },
    attachments: { name, file: (await victim.api('attachments.upload', {}, new Blob(['secret']))).id },
    snippets: { name, text: 'secret' },
    templates: { name, channel: 'sms', text: 'secret {{ name }}' },
    rules: {
      name,
      audience: name,
      campaign: name,
      schedule: 'now',
      send: [{ channel: 'sms', template: name, provider, sender: name }],
    },
  };
  const task = await approveAndClose(
    victim,
    await victim.configure(Object.fromEntries(Object.entries(specs).map(([kind, spec]) => [kind, [spec]]))),
  );
  const [approval] = (await victim.configure({ rules: [{ ...specs.rules, sendWithin: '2h' }] })).approvals;
  const imported = await victim.importCsv(`id,phone,name\nvictim,${address},secret\nbad,secret,secret`);
  await victim.api('suppressions.add', { channel: 'sms', addresses: [address], brand: 'secret' });
  await victim.api('consents.add', { channel: 'sms', addresses: [address], source: 'secret' });
  await victim.api('members.add', { name, role: 'viewer', email: 'secret@example.com' });
  const { code } = await victim.api('promotions.draw', { name, person: name, key: 'x' });
  await victim.api('events.send', { source: name, events: ['secret'] });
  await victim.api('rows.put', { table: name, rows: { x: { secret: 1 } } });
  await victim.api('identities.link', { identities: [{ type: name, id: 'secret', contact: name }] });
  const token = await victim.api('tokens.create', { name: 'secret' });

  const members = { admin: victim };
  for (const role of roles.slice(0, -1)) members[role] = await victim.member(role);
  const send = [{ channel: 'inbox', provider: `${provider}-inbox`, template: { text: 'secret' } }];
  await members.approver.api('approvals.approve', {
    id: (await victim.configure({ scenes: [{ name: 'event', send }] })).approvals[0].id,
  });
  const sendTo = async (sendAt) =>
    (await victim.api('messages.send', { event: 'event', to: { contact: name }, sendAt })).recipients[0].messages[0].id;
  const [inInbox, waiting] = [await sendTo(), await sendTo(new Date(Date.now() + 3_600_000).toISOString())];
  await until('it is recorded', async () => (await victim.api('messages.get', { id: inInbox })).outcome === 'sent');
  await until(
    'its batch is let go',
    async () =>
      (
        await fanfare.query(
          'select from batches where tenant_id = (select id from tenants where name = $1) and fed_until is not null',
          victim.name,
        )
      ).length === 0,
  );

  const [alert] = await fanfare.query(
    "insert into alerts (tenant_id, name, severity, what, look, advice, resolved_at) select id, 'x', 'P1', 'secret', '', '', now() from tenants where name = $1 returning id",
    victim.name,
  );
  const ids = {
    inbox: inInbox,
    messages: waiting,
    approvals: approval.id,
    tasks: task.id,
    plans: task.plan,
    imports: imported.id,
    tokens: token.id,
    contacts: name,
    alerts: alert.id,
    files: file,
  };
  const values = {
    ...{
      name,
      admin: name,
      scope: 'tenant',
      role: 'viewer',
      channel: 'sms',
      source: 'x',
      task: task.id,
      rule: name,
      contact: name,
      audience: name,
      file,
    },
    ...{
      address,
      addresses: [address],
      person: address,
      ids: [name],
      contacts: [{ id: name, tags: ['x'] }],
      password: PASSWORD,
    },
    configuration: {},
    schedule: 'now',
    conversions: [{ id: 'x', address }],
    prune: true,
    devices: [{ contact: name, type: 'fcm', token: 'x'.repeat(20) }],
    tokens: ['x'.repeat(20)],
    ...{ events: [{}], rows: {}, table: name, code, identities: [{ type: name, id: name, contact: name }] },
  };
  function requestOf(path, method, { operationId, parameters = [], requestBody }) {
    const [noun] = operationId.split('.');
    const known = {
      ...values,
      id: ids[noun],
      name: specs[noun]?.name ?? name,
      ...(noun === 'approvals' && { from: name }),
      ...(operationId === 'plans.calendar' && { from: new Date().toISOString().slice(0, 10) }),
      ...(noun === 'lanes' && { tenant: victim.name, provider, partitions: 7 }),
      ...(['receipts', 'reconciliation'].includes(noun) && { provider }),
      ...(noun === 'devices' && { type: 'fcm' }),
      ...(['rows', 'promotions'].includes(noun) && { key: 'x' }),
      ...(noun === 'tags' && { id: name }),
      ...(noun === 'events' && { source: name }),
      ...(['promotions', 'grants'].includes(noun) && { person: name }),
      event: 'event',
      spec: specs[noun] ?? { ...senders[0], type: 'http' },
      to:
        operationId === 'templates.test'
          ? [phone(0)]
          : noun === 'providers'
            ? phone(0)
            : noun === 'approvals'
              ? name
              : noun === 'spend' || noun === 'reports'
                ? '2100-01-01'
                : noun === 'messages'
                  ? { contact: name }
                  : 1,
      reason: noun === 'suppressions' ? 'opted-out' : 'x',
    };
    const url = new URL(FANFARE_URL + path.replace(/\{(\w+)\}/g, (_, field) => known[field]));
    for (const field of parameters.filter((one) => one.in === 'query' && one.name in known))
      url.searchParams.set(field.name, known[field.name]);
    const schema = requestBody?.content['application/json']?.schema;
    const fields = Object.keys(schema?.properties ?? {}).filter(
      (field) => field in known && !(field === 'spec' && !schema.required?.includes(field)),
    );
    const body = schema
      ? JSON.stringify(Object.fromEntries(fields.map((field) => [field, known[field]])))
      : requestBody && `phone\n${address}`;
    return async (bearer) => {
      const response = await fetch(url, {
        method: method.toUpperCase(),
        body,
        headers: bearer ? { authorization: `Bearer ${bearer}` } : {},
      });
      return { status: response.status, text: await response.text() };
    };
  }

  const [{ id: tenantId }] = await fanfare.query('select id from tenants where name = $1', victim.name);
  const tables = await fanfare.query(
    "select table_name as name from information_schema.columns where table_schema = 'public' and column_name = 'tenant_id' and table_name <> 'suppression_events'",
  );
  async function everything() {
    const held = {
      tenant: await fanfare.query('select * from tenants where id = $1', tenantId),
      holds: await operator.api('holds.list', {}),
    };
    for (const table of tables)
      held[table.name] = await fanfare.query(
        `select t::text from ${table.name} t where tenant_id = $1 order by 1`,
        tenantId,
      );
    return { ...held, holds: held.holds.filter((hold) => hold.name === victim.name) };
  }
  const busy =
    "select from approvals where tenant_id = $1 and (look_at < now() + '1h' or state <> 'pending' and closed_at is null)";
  await until('the approvals are at rest', async () => (await fanfare.query(busy, tenantId)).length === 0);
  const before = await everything();

  const { paths } = await (await fetch(`${FANFARE_URL}/openapi.json`)).json();
  const routes = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, route]) => ({ ...route, call: requestOf(path, method, route) })),
  );
  expect(routes.filter((route) => route['x-role'] === 'anyone').map(({ operationId }) => operationId)).toEqual([
    'sessions.password',
    'sessions.link',
    'sessions.ways',
    'sessions.beginOidc',
    'sessions.finishOidc',
  ]);
  // What the stranger puts comes last, since it has the victim's words in it.
  const { token: strangersInbox } = await stranger.api('inboxes.token', { contact: name });
  const guarded = routes
    .filter((route) => route['x-role'] !== 'anyone')
    .sort((a, b) => a.operationId.endsWith('.put') - b.operationId.endsWith('.put'));
  expect(guarded.length).toBeGreaterThan(120);
  for (const { operationId, call, 'x-role': needed } of guarded) {
    for (const bearer of [undefined, 'wrong']) expect((await call(bearer)).status, operationId).toBe(401);
    for (const role of needed === 'operator' || needed === 'recipient'
      ? roles
      : roles.slice(0, roles.indexOf(needed))) {
      expect((await call(members[role].token)).status, `${operationId} as ${role}`).toBe(
        needed === 'recipient' ? 401 : 403,
      );
    }
    const { status, text } = await call(needed === 'recipient' ? strangersInbox : stranger.token);
    expect(status, `${operationId}: ${text}`).toBeLessThan(500);
    expect(text, operationId).not.toMatch(operationId === 'secret.get' ? /secret.*secret/i : /secret/i);
    // It must have got past validation, or the call would prove nothing.
    expect(text, operationId).not.toMatch(/is required|Unrecognized key|Invalid (input|option)|is not an id/);
  }
  expect(await everything()).toEqual(before);
});
