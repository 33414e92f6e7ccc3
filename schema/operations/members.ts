import { z } from 'zod';
import { roles } from '../words.ts';
import { operation, page, text, timestamp } from './operation.ts';

const name = text(200);
const member = z.object({ name, role: z.enum(roles), operator: z.boolean() });

export const memberOperations = {
  'members.list': operation({
    method: 'get',
    path: '/members',
    summary: "List the tenant's members",
    role: 'viewer',
    input: z.strictObject({}),
    output: z.array(member),
    command: { name: 'members list' },
  }),
  'members.add': operation({
    method: 'post',
    path: '/members',
    summary: 'Add a member; their token is shown this once',
    role: 'admin',
    input: z.strictObject({ name, role: z.enum(roles).describe('viewer, editor, approver or admin') }),
    output: member.extend({ token: z.string() }),
    audited: ['name', 'role'],
    command: { name: 'members add', arguments: ['name'] },
  }),
  'members.remove': operation({
    method: 'delete',
    path: '/members/{name}',
    summary: 'Remove a member, which ends their tokens',
    role: 'admin',
    input: z.strictObject({ name }),
    output: member,
    command: { name: 'members remove' },
  }),
  'audit.list': operation({
    method: 'get',
    path: '/audit',
    summary: 'List who changed what, newest first',
    role: 'admin',
    input: z.strictObject(page),
    output: z.array(
      z.object({ at: timestamp, actor: z.string(), operation: z.string(), detail: z.record(z.string(), z.unknown()) }),
    ),
    command: { name: 'audit list' },
  }),
};
