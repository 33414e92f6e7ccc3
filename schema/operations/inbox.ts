import { z } from 'zod';
import { duration, toMilliseconds } from '../duration.ts';
import { id, operation, page, text, timestamp } from './operation.ts';

export const inboxMessage = z.object({
  id,
  subject: z.string().nullable(),
  text: z.string(),
  createdAt: timestamp,
  expiresAt: timestamp,
  deliveredAt: timestamp.nullable().describe('when the app first fetched it'),
  readAt: timestamp.nullable(),
});
export type InboxMessage = z.output<typeof inboxMessage>;

const contact = text(200).describe("the contact's id");
const unread = z.object({ unread: z.int() });
const listing = z.strictObject({ state: z.enum(['all', 'unread']).default('all').describe('all or unread'), ...page });
const inbox = unread.extend({ messages: z.array(inboxMessage) });

/** An app calls these with a token for one person. */
export const recipientOperations = {
  'inbox.list': operation({
    method: 'get',
    path: '/inbox',
    summary: 'List your messages, newest first, which marks them delivered',
    role: 'recipient',
    input: listing,
    output: inbox,
  }),
  'inbox.count': operation({
    method: 'get',
    path: '/inbox/unread',
    summary: 'Count your unread messages',
    role: 'recipient',
    input: z.strictObject({}),
    output: unread,
  }),
  'inbox.read': operation({
    method: 'post',
    path: '/inbox/{id}/read',
    summary: 'Mark one of your messages read',
    role: 'recipient',
    input: z.strictObject({ id }),
    output: unread,
  }),
  'inbox.readAll': operation({
    method: 'post',
    path: '/inbox/read',
    summary: 'Mark all your messages read',
    role: 'recipient',
    input: z.strictObject({}),
    output: unread,
  }),
};

export const inboxOperations = {
  'inboxes.get': operation({
    method: 'get',
    path: '/inboxes/{contact}',
    summary: "Show a contact's inbox, without marking anything",
    role: 'viewer',
    input: listing.extend({ contact }),
    output: inbox,
    command: { name: 'inboxes show' },
  }),
  'inboxes.token': operation({
    method: 'post',
    path: '/inboxes/{contact}/token',
    summary: "Make a token with which an app can reach one contact's inbox",
    role: 'editor',
    // It is made at each visit, and stores nothing.
    readOnly: true,
    input: z.strictObject({
      contact,
      expiresIn: duration
        .refine((given) => !(toMilliseconds(given) > toMilliseconds('30d')), 'can be at most 30d')
        .default('1h')
        .describe('such as 1h'),
    }),
    output: z.object({ token: z.string(), expiresAt: timestamp }),
    command: { name: 'inboxes token' },
  }),
};
