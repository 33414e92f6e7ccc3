// Operations that only make sense one after another.
import { createClient } from '../schema/operations/client.ts';
import { until } from '../test/support/processes.ts';
import { phone } from './bulk.ts';

const PASSWORD = 'correct horse battery';

async function files({ call, name }) {
  for (const kind of ['images', 'attachments']) {
    const { id } = await call(`${kind}.upload`, {}, { upload: 'GIF89a'.padEnd(1 << 20) });
    await call(`${kind}.put`, { name, spec: { name, file: id } });
    await call(`${kind}.get`, { name });
    await call(`${kind}.delete`, { name });
  }
}

async function drafts({ call, client, name: other }) {
  const name = `${other}-draft`;
  for (const text of ['一', '二'])
    await client('templates.put', { name, spec: { name, channel: 'sms', text, draft: true } });
  await call('templates.publish', { name });
  await call('templates.rollback', { name, to: 1 });
  await call('templates.archive', { name });
}

async function signingIn({ call, client, as, url, name }) {
  const [member, anyone] = [`${name}-member`, createClient(url, '')];
  const { tenant } = await client('me.get', {});
  const own = await as(member, 'viewer');
  await call('me.setPassword', { password: PASSWORD }, { by: own });
  const { token } = await call('sessions.password', { tenant, member, password: PASSWORD }, { by: anyone });
  await call('me.signOut', {}, { by: createClient(url, token) });
  await call('sessions.link', { code: (await client('me.link', {})).path.split('#').at(-1) }, { by: anyone });
  await call('tokens.revoke', { id: (await client('tokens.create', { name: member })).id });
}

async function approving({ call, client, as, name: other, entries }) {
  const [name, from, to] = ['rule', 'first', 'second'].map((suffix) => `${other}-${suffix}`);
  const [, approver] = [await as(from, 'approver'), await as(to, 'approver')];
  const policy = { name: 'rule', groups: [{ name, approvers: [from] }], confirm: true };
  await call('approvalPolicies.put', { name: 'rule', spec: policy });
  await call('approvalPolicies.get', { name: 'rule' });
  async function ask(campaign) {
    const [{ id }] = (await client('rules.put', { name, spec: { ...entries.rules, name, campaign } })).approvals;
    await call('approvals.reassign', { id, from, to });
    return { id };
  }
  await call('approvals.withdraw', await ask('one'));
  await call('approvals.reject', { ...(await ask('two')), reason: 'Not yet' }, { by: approver });
  const agreed = await ask('three');
  await approver('approvals.approve', agreed);
  await call('approvals.confirm', agreed);
  await call('approvalPolicies.delete', { name: 'rule' });
  await call('rules.archive', { name });
}

async function inbox({ call, client, url, name, person }) {
  const send = [{ channel: 'inbox', provider: name, template: { text: '冬のセール' } }];
  const scene = { name: `${name}-inbox`, send, transactional: true };
  for (const { id } of (await client('scenes.put', { name: scene.name, spec: scene })).approvals)
    await client('approvals.approve', { id });
  await client('messages.send', { event: scene.name, to: Array(100).fill({ contact: person }) });
  const by = createClient(url, (await client('inboxes.token', { contact: person })).token);
  const { id } = await until('it has a message', async () => (await call('inbox.list', {}, { by })).messages[0]);
  await call('inbox.count', {}, { by });
  await call('inbox.read', { id }, { by });
  await call('inbox.readAll', {}, { by });
  await client('scenes.delete', { name: scene.name });
}

async function providers({ call, client, name, task }) {
  await call('providers.adjust', { name, spec: { name, channel: 'inbox', type: 'inbox', rate: 500 } });
  const { id } = (await client('messages.find', { address: phone(1, 7) })).find((one) => one.task === task);
  await call('receipts.upload', { provider: 'gateway' }, { upload: `message_id,event\n${id},delivered` });
  await call('lanes.grow', { tenant: (await client('me.get', {})).tenant, provider: 'gateway', partitions: 7 });
}

/** With the whole audience again, and a hold so that none of it leaves. */
async function steering({ call, client, rule, approval }) {
  const hold = { scope: 'provider', name: 'gateway' };
  await client('holds.add', hold);
  await call('rules.run', { name: rule });
  const isSending = async () => (await client('tasks.list', { rule })).find(({ state }) => state === 'sending');
  const { id, plan } = await until('it is sending', isSending, 600_000, 500);
  await call('tasks.pause', { id });
  await client('approvals.approve', { id: approval });
  await call('tasks.amend', { id });
  await call('tasks.resume', { id });
  await call('tasks.stop', { id });
  await call('plans.stop', { id: plan });
  await client('holds.release', hold);
  await until('it has closed', async () => (await client('tasks.get', { id })).closedAt, 1_200_000, 1000);
}

export const flows = [files, drafts, inbox, providers, steering, signingIn, approving];
