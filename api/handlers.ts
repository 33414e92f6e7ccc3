import { listAudit } from '../domain/access/audit.ts';
import type { Call } from '../domain/access/call.ts';
import { addMember, listMembers, removeMember } from '../domain/access/members.ts';
import { decide, listApprovals, showApproval } from '../domain/approvals/approvals.ts';
import { storeFile } from '../domain/audiences/files.ts';
import { listNodes, switchNode } from '../domain/chain/switches.ts';
import { listDeadLetters } from '../domain/messages/dead-letters.ts';
import { exportMessages } from '../domain/messages/export.ts';
import { findMessages } from '../domain/messages/find.ts';
import { listSuppressions, normaliseAll, suppress, unsuppress } from '../domain/suppressions/suppressions.ts';
import type { CheckedInput, OperationId, Output } from '../schema/operations/index.ts';
import { configurationHandlers } from './configuration.ts';
import { taskHandlers } from './tasks.ts';

export type Handler<Id extends OperationId> = (
  call: Call,
  input: CheckedInput<Id>,
  upload: AsyncIterable<Uint8Array>,
) => Promise<Output<Id>>;

export type Handlers<Ids extends OperationId = OperationId> = { [Id in Ids]: Handler<Id> };

/** An answer is cut down to its operation's output, so a handler may return more. */
export const handlers: Handlers = {
  ...configurationHandlers,
  ...taskHandlers,

  'files.upload': (call, { encoding }, upload) => storeFile(call, upload, encoding),

  'approvals.list': listApprovals,
  'approvals.get': (call, { id }) => showApproval(call, id),
  'approvals.approve': (call, { id }) => decide(call, id, 'approved'),
  'approvals.reject': (call, { id, reason }) => decide(call, id, 'rejected', reason),

  'messages.find': findMessages,
  'messages.export': (call, { task }) => exportMessages(call, task),

  'suppressions.list': listSuppressions,
  'suppressions.add': async ({ db, member: { tenantId } }, { channel, addresses }) => ({
    added: await suppress(db, { tenantId, channel }, normaliseAll(channel, addresses), 'opted-out'),
  }),
  'suppressions.remove': async ({ db, member: { tenantId } }, { channel, addresses }) => ({
    removed: await unsuppress(db, { tenantId, channel }, normaliseAll(channel, addresses)),
  }),

  'members.list': ({ db, member }) => listMembers(db, member.tenantId),
  async 'members.add'({ db, member: { tenantId } }, { name, role }) {
    const member = { tenantId, name, role, operator: false };
    return { ...member, token: await addMember(db, member) };
  },
  'members.remove': (call, { name }) => removeMember(call, name),
  'audit.list': listAudit,

  'deadLetters.list': listDeadLetters,
  'nodes.list': ({ db }) => listNodes(db),
  'nodes.bypass': ({ db }, { name }) => switchNode(db, name, 'bypassed'),
  'nodes.hold': ({ db }, { name }) => switchNode(db, name, 'held'),
  'nodes.release': ({ db }, { name }) => switchNode(db, name, 'running'),
};
