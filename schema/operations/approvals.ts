import { z } from 'zod';
import { approvalStates } from '../words.ts';
import { id, operation, page, text, timestamp } from './operation.ts';

const approval = z.object({
  id,
  rule: z.string(),
  version: z.int(),
  state: z.enum(approvalStates),
  author: z.string(),
  createdAt: timestamp,
  decidedBy: z.string().nullable(),
  reason: z.string().nullable(),
  note: z.string().optional(),
});
export type Approval = z.output<typeof approval>;

const spec = z.record(z.string(), z.unknown());

export const approvalOperations = {
  'approvals.list': operation({
    method: 'get',
    path: '/approvals',
    summary: 'List approvals, newest first',
    role: 'viewer',
    input: z.strictObject({
      state: z
        .enum([...approvalStates, 'all'])
        .default('pending')
        .describe('pending, approved, rejected, withdrawn, expired or all'),
      ...page,
    }),
    output: z.array(approval),
    command: { name: 'approvals list', columns: ['id', 'rule', 'version', 'state', 'author', 'createdAt'] },
  }),
  'approvals.get': operation({
    method: 'get',
    path: '/approvals/{id}',
    summary: 'Show an approval with exactly what it covers',
    role: 'viewer',
    input: z.strictObject({ id }),
    output: approval.extend({
      spec,
      audienceRows: z.int().nullable(),
      warnings: z.array(z.string()),
      covers: z.array(spec).describe('each version that the rule pins, with its kind'),
    }),
    command: { name: 'approvals show' },
  }),
  'approvals.approve': operation({
    method: 'post',
    path: '/approvals/{id}/approve',
    summary: 'Approve a version of a rule, which lets it send',
    role: 'approver',
    input: z.strictObject({
      id,
      againToday: z.boolean().optional().describe("let an edited time send today, though today's plan has gone"),
    }),
    output: approval,
    audited: ['rule', 'version', 'againToday'],
    command: { name: 'approvals approve' },
  }),
  'approvals.reject': operation({
    method: 'post',
    path: '/approvals/{id}/reject',
    summary: 'Reject a version of a rule',
    role: 'approver',
    input: z.strictObject({ id, reason: text(2000).describe('what the author should change') }),
    output: approval,
    audited: ['rule', 'version', 'reason'],
    command: { name: 'approvals reject' },
  }),
};
