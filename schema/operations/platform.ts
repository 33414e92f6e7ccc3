import { z } from 'zod';
import { email, memberName, memberWithToken } from './members.ts';
import { id, name, operation, page, timestamp } from './operation.ts';

const node = z.object({ name, optional: z.boolean(), mode: z.enum(['running', 'bypassed', 'held']) });
export type NodeStatus = z.output<typeof node>;

const lane = z.object({ tenant: z.string(), provider: z.string(), direct: z.boolean(), partitions: z.int() });

function switchNode(verb: string, summary: string) {
  return operation({
    method: 'post',
    path: `/nodes/{name}/${verb}`,
    summary,
    role: 'operator',
    input: z.strictObject({ name }),
    output: z.array(node),
    command: { name: `nodes ${verb}` },
  });
}

export const platformOperations = {
  'tenants.invite': operation({
    method: 'post',
    path: '/tenants/{name}/invite',
    summary: 'Add an admin to a tenant; their token is shown this once',
    role: 'operator',
    input: z.strictObject({ name, admin: memberName, email }),
    output: memberWithToken,
    audited: ['admin'],
    command: { name: 'tenants invite', arguments: ['admin'] },
  }),
  'nodes.list': operation({
    method: 'get',
    path: '/nodes',
    summary: 'List the nodes of the chain, in order',
    role: 'viewer',
    input: z.strictObject({}),
    output: z.array(node),
    command: { name: 'nodes list' },
  }),
  'nodes.bypass': switchNode('bypass', 'Let all messages pass an optional node unchecked'),
  'nodes.hold': switchNode('hold', "Make all tenants' messages wait before a node"),
  'nodes.release': switchNode('release', 'Run a node as usual again'),
  'lanes.list': operation({
    method: 'get',
    path: '/lanes',
    summary: 'List the lanes that are open',
    role: 'operator',
    input: z.strictObject({}),
    output: z.array(
      lane.extend({
        topic: z.string(),
        down: z.boolean().describe("its provider's breaker is open"),
        heldUntil: timestamp.nullable(),
      }),
    ),
    command: { name: 'lanes list', columns: ['tenant', 'provider', 'direct', 'partitions', 'down', 'heldUntil'] },
  }),
  'lanes.grow': operation({
    method: 'post',
    path: '/lanes/{tenant}/{provider}/grow',
    summary: 'Give a lane more partitions, so that more processes can share it',
    role: 'operator',
    input: z.strictObject({
      tenant: name,
      provider: name,
      partitions: z.coerce.number().int().min(1).max(256).describe('how many it should have'),
      direct: z.boolean().optional().describe('the lane of direct messages'),
    }),
    output: lane,
    audited: ['partitions', 'direct'],
    command: { name: 'lanes grow' },
  }),
  'secret.get': operation({
    method: 'get',
    path: '/signing-secret',
    summary: "Show the secret with which the tenant's hooks and audience services can verify Fanfare's requests",
    role: 'admin',
    input: z.strictObject({}),
    output: z.object({ secret: z.string() }),
    command: { name: 'signing-secret show' },
  }),
  'deadLetters.list': operation({
    method: 'get',
    path: '/dead-letters',
    summary: "List rows that ran out of attempts and records that can't be read, newest first",
    role: 'viewer',
    input: z.strictObject({ task: id.optional().describe('only those of this task'), ...page }),
    output: z.array(
      z.object({
        at: timestamp,
        task: id.nullable(),
        line: z.int().nullable(),
        address: z.string().nullable(),
        topic: z.string().nullable(),
        cause: z.string(),
      }),
    ),
    command: { name: 'dead-letters list' },
  }),
};
