import { countUnread, deliverInbox, markRead, showInbox } from '../domain/inbox/inbox.ts';
import { createInboxToken, type Reader } from '../domain/inbox/tokens.ts';
import type { Db } from '../infra/clients/postgres.ts';
import type { inboxOperations, recipientOperations } from '../schema/operations/inbox.ts';
import type { CheckedInput, Output } from '../schema/operations/index.ts';
import type { Handlers } from './handlers.ts';

export type RecipientId = keyof typeof recipientOperations;

export const recipientHandlers: {
  [Id in RecipientId]: (db: Db, reader: Reader, input: CheckedInput<Id>) => Promise<Output<Id>>;
} = {
  'inbox.list': deliverInbox,
  'inbox.count': countUnread,
  'inbox.read': (db, reader, { id }) => markRead(db, reader, id),
  'inbox.readAll': (db, reader) => markRead(db, reader),
};

export const inboxHandlers: Handlers<keyof typeof inboxOperations> = {
  'inboxes.get': ({ db, member }, { contact, ...input }) =>
    showInbox(db, { tenantId: member.tenantId, contactId: contact }, input),
  'inboxes.token': async (call, input) => createInboxToken(call, input),
};
