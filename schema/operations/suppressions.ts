import { z } from 'zod';
import { channel } from './kinds.ts';
import { operation, page, text, timestamp } from './operation.ts';

const addresses = z.strictObject({
  channel: channel.describe('email or sms'),
  addresses: z.array(text(320)).min(1).max(100_000),
});

export const suppressionOperations = {
  'suppressions.list': operation({
    method: 'get',
    path: '/suppressions',
    summary: 'List the addresses that must not be sent to',
    role: 'viewer',
    input: z.strictObject({ channel: addresses.shape.channel.optional(), ...page }),
    output: z.array(z.object({ channel, address: z.string(), reason: z.string(), createdAt: timestamp })),
    command: { name: 'suppressions list' },
  }),
  'suppressions.add': operation({
    method: 'post',
    path: '/suppressions',
    summary: 'Opt addresses out of a channel',
    role: 'editor',
    input: addresses,
    output: z.object({ added: z.int() }),
    audited: ['channel', 'added'],
    command: { name: 'suppressions add', arguments: ['addresses'] },
  }),
  'suppressions.remove': operation({
    method: 'post',
    path: '/suppressions/remove',
    summary: 'Let addresses be sent to again',
    role: 'admin',
    input: addresses,
    output: z.object({ removed: z.int() }),
    audited: ['channel', 'addresses'],
    command: { name: 'suppressions remove', arguments: ['addresses'] },
  }),
};
