// One call of each operation that a filled tenant can make without a vendor or an identity provider.
import { Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { createClient } from '../schema/operations/client.ts';
import { operations } from '../schema/operations/index.ts';
import { kindNames } from '../schema/operations/kinds.ts';
import { phone } from './bulk.ts';
import { contactRow, HEADER } from './filling.ts';
import { flows } from './flows.ts';

const times = (count, make) => Array.from({ length: count }, (_, at) => make(at));
const refused = ({ message }) => console.log(`  Refused: ${message}`);

function entriesOf(name, port) {
  const url = `http://127.0.0.1:${port}/hook`;
  const send = [{ channel: 'sms', provider: 'gateway', template: { text: 'Hi' } }];
  const operators = [
    { type: 'stream', name: 'all', source: name },
    { type: 'sink', name: 'tag', from: 'all', contact: { tags: ['seen'] } },
  ];
  return {
    providers: { channel: 'inbox', type: 'inbox' },
    senders: { channel: 'sms', from: 'SHOP' },
    tenants: {},
    markets: {},
    topics: {},
    caps: { max: 100, per: 'day' },
    budgets: { campaign: name, daily: 1 },
    quietHours: { channels: ['voice'], from: '1:00', to: '2:00' },
    blockedWords: { words: times(1000, (at) => `слово${at}`) },
    consentRequirements: { channels: ['voice'] },
    webhooks: { url, events: ['receipts'] },
    alertRules: { measure: 'failed', above: 1e6 },
    alertRoutes: { webhook: url, severities: ['P3'] },
    identityTypes: {},
    eventSources: { fields: { user: {} }, person: { contact: 'user' } },
    tables: { columns: ['title'] },
    promotions: { prizes: [{ name: 'mug', stock: 10, odds: 100 }] },
    scenes: { send },
    audiences: { segment: { tag: 't1' } },
    snippets: { text: '冬のセール' },
    templates: { channel: 'sms', text: '{{ name }}様' },
    rules: { audience: 'small', schedule: { cron: '0 9 1 7 *', timeZone: 'UTC' }, send, campaign: name },
    triggers: { operators },
  };
}

/** Gives each call's time by its label, and the operations that were not called. */
export async function timeCalls({ client, port, env }, filled) {
  const { rule, task, approval, person, importId, contacts: stored } = filled;
  const [timed, called] = [new Map(), new Set()];
  async function call(id, input = {}, { upload, note = '', by = client } = {}) {
    const began = performance.now();
    const result = await by(id, input, upload && new Blob([upload])).catch((error) =>
      Promise.reject(new Error(`${id}: ${error.message}`)),
    );
    if (result[Symbol.asyncIterator])
      await pipeline(result, new Writable({ write: (_chunk, _encoding, done) => done() }));
    timed.set(`${id} ${note}`.trim(), performance.now() - began);
    called.add(id);
    return result;
  }
  const [name, count] = [`${rule}-more`, Math.min(stored, 10_000)];
  const [address, addresses, csv] = [
    phone(1, 7),
    times(count, (at) => phone(2, at)),
    [HEADER, ...times(count, contactRow)].join('\n'),
  ];
  const [today, entries] = [new Date().toISOString().slice(0, 10), entriesOf(name, port)];

  for (const [kind, spec] of Object.entries(entries)) {
    for (const { id } of (await call(`${kind}.put`, { name, spec: { name, ...spec } })).approvals)
      await call('approvals.approve', { id });
    await call(`${kind}.get`, { name });
  }
  const file = await call('files.upload', {}, { upload: csv });
  const { code } = await call('promotions.draw', { name, person, key: '1' });
  const sent = await call('messages.send', {
    event: name,
    to: addresses.slice(0, 1000).map((one) => ({ phone: one })),
    sendAt: new Date(Date.now() + 86_400_000).toISOString(),
  });
  const [[{ id: message }], [plan]] = [sent.recipients[0].messages, await client('plans.list', { rule: `${rule}-0` })];
  const devices = times(count, (at) => ({ contact: `c${at}`, type: 'fcm', token: `token${at}`.padEnd(150, 'x') }));
  const each = (ids, input, more) => ids.split(' ').map((id) => [id, input, more]);
  const calls = [
    ['files.peek', {}, { upload: [HEADER, ...times(Math.min(count, 1000), contactRow)].join('\n') }],
    ['contacts.import', {}, { upload: csv }],
    ['suppressions.import', {}, { upload: ['phone', ...times(count, (at) => phone(4, at))].join('\n') }],
    [
      'devices.import',
      {},
      { upload: ['contact_id,type,token', ...devices.map((one) => Object.values(one))].join('\n') },
    ],
    ['files.check', { id: file.id }],
    ['contacts.upsert', { contacts: times(count, (at) => ({ id: `c${at}`, attributes: { city: '東京' } })) }],
    ['contacts.get', { id: person }],
    ['contacts.list', { tag: 'none' }, { note: 'by a tag that nobody has' }],
    ['devices.register', { devices }],
    ['devices.remove', { type: 'fcm', tokens: devices.map(({ token }) => token) }],
    ['identities.link', { identities: times(count, (at) => ({ type: name, id: `d${at}`, contact: `c${at}` })) }],
    ...each('devices.find identities.find inboxes.get inboxes.token messages.find', { contact: person }),
    ...each('imports.get imports.rejected', { id: importId }),
    ...each('rules.versions rules.diff rules.simulate', { name: rule }),
    ...each('templates.versions templates.diff triggers.versions triggers.diff', { name }),
    ['templates.preview', { name: 'looping', contact: person }],
    ['templates.test', { name, contact: person, provider: 'gateway', to: [phone(2, 0)] }],
    ['providers.test', { name: 'gateway', to: phone(3, 0) }],
    ['audiences.preview', { name: 'loyal' }],
    ['schedules.preview', { schedule: entries.rules.schedule }],
    ['plans.calendar', { from: today, days: 31 }],
    ...each('approvals.get', { id: approval }),
    ...each('tasks.get tasks.breakdown', { id: task }),
    ...each('plans.pause plans.resume plans.skip', { id: plan.id }),
    ...each('rules.pause rules.resume campaigns.pause campaigns.resume campaigns.stop rules.stop', { name }),
    ...each('holds.add holds.release', { scope: 'provider', name }),
    ...each('nodes.bypass nodes.hold nodes.release', { name: 'hook' }),
    ...each('messages.get messages.cancel', { id: message }),
    ...each('messages.export reports.funnel reports.export reports.reasons', { task }),
    ['reports.experiment', { rule }],
    ['messages.explain', { address }],
    ['events.send', { source: name, events: times(count, (at) => ({ id: at, user: `c${at}` })) }],
    ['triggers.try', { name, events: times(100, (at) => ({ user: `c${at}` })) }],
    ['rows.put', { table: name, rows: Object.fromEntries(times(count, (at) => [`k${at}`, { title: '冬のコート' }])) }],
    ['rows.get', { table: name, key: 'k1' }],
    ['tags.lookUp', { id: person, segment: 'loyal' }],
    ...each('triggers.activity promotions.stock', { name }),
    ...each('promotions.choose people.export', { person }),
    ...each('grants.get grants.redeem', { code }),
    [
      'conversions.add',
      { conversions: times(Math.min(count, 1000), (at) => ({ id: `${name}${at}`, address: phone(1, at) })) },
    ],
    ['reconciliation.run', { provider: 'gateway', day: today }],
    ...each('suppressions.add suppressions.remove consents.remove', { channel: 'sms', addresses }),
    ['consents.add', { channel: 'sms', addresses, source: 'the form' }],
    ...each('members.add members.change', { name, role: 'viewer' }),
    ...each('members.reset members.remove tokens.create', { name }),
    ['tenants.invite', { name, admin: name }],
    ['me.link', {}],
    [
      'configuration.apply',
      { configuration: await client('configuration.export', {}), dryRun: true },
      { note: 'of all that there is' },
    ],
    ['contacts.delete', { ids: ['nobody'] }],
    ['people.erase', { person: phone(5, 0) }],
  ];
  const needsNothing = Object.entries(operations).filter(
    ([, { method, role, input }]) => method === 'get' && role !== 'recipient' && input.safeParse({}).success,
  );
  for (const [id] of needsNothing.filter(([one]) => one !== 'messages.find')) await call(id);
  for (const [id, input, more] of calls) await call(id, input, more).catch(refused);
  const url = env.FANFARE_URL;
  const as = async (member, role) => createClient(url, (await client('members.add', { name: member, role })).token);
  for (const flow of flows) await flow({ ...filled, call, client, as, url, name, entries }).catch(refused);
  // While there is another member, nobody may approve their own change.
  for (const member of await client('members.list', {}))
    if (member.name.startsWith(name)) await client('members.remove', { name: member.name });
  for (const kind of kindNames.toReversed().filter((one) => one in entries && one !== 'tenants'))
    await call(`${kind}.delete`, { name }).catch(refused);
  return { timed, uncalled: Object.keys(operations).filter((id) => !called.has(id)) };
}
