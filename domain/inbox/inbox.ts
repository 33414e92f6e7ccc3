import { and, desc, eq, gt, isNull, type SQL, sql } from 'drizzle-orm';
import { anyOf, type Db } from '../../infra/clients/postgres.ts';
import { inboxMessages as messages } from '../../schema/db/traffic.ts';
import type { InboxMessage } from '../../schema/operations/inbox.ts';
import type { CheckedInput, Output } from '../../schema/operations/index.ts';
import { Refusal } from '../../schema/operations/refusal.ts';
import { enqueue } from '../receipts/queue.ts';
import type { Reader } from './tokens.ts';

const isUnread = isNull(messages.readAt);

function shownTo({ tenantId, contactId }: Reader, also?: SQL): SQL | undefined {
  return and(
    eq(messages.tenantId, tenantId),
    eq(messages.contactId, contactId),
    gt(messages.expiresAt, new Date()),
    also,
  );
}

function present({ id, subject, text, ...times }: typeof messages.$inferSelect): InboxMessage {
  return {
    ...{ id, subject, text },
    createdAt: times.createdAt.toISOString(),
    expiresAt: times.expiresAt.toISOString(),
    deliveredAt: times.deliveredAt?.toISOString() ?? null,
    readAt: times.readAt?.toISOString() ?? null,
  };
}

function report(db: Db, type: 'delivered' | 'opened', some: { id: string }[]): Promise<void> {
  return enqueue(
    db,
    null,
    some.map(({ id }) => ({ id, type, at: Date.now() })),
  );
}

export async function countUnread(db: Db, reader: Reader): Promise<{ unread: number }> {
  return { unread: await db.$count(messages, shownTo(reader, isUnread)) };
}

export async function showInbox(
  db: Db,
  reader: Reader,
  { state, limit, offset }: CheckedInput<'inbox.list'>,
): Promise<Output<'inbox.list'>> {
  const found = await db
    .select()
    .from(messages)
    .where(shownTo(reader, state === 'unread' ? isUnread : undefined))
    .orderBy(desc(messages.createdAt), desc(messages.id))
    .limit(limit)
    .offset(offset);
  return { ...(await countUnread(db, reader)), messages: found.map(present) };
}

export async function deliverInbox(
  db: Db,
  reader: Reader,
  input: CheckedInput<'inbox.list'>,
): Promise<Output<'inbox.list'>> {
  const inbox = await showInbox(db, reader, input);
  const fresh = inbox.messages.filter(({ deliveredAt }) => !deliveredAt);
  if (fresh.length === 0) return inbox;
  const deliveredAt = new Date();
  await db
    .update(messages)
    .set({ deliveredAt })
    .where(
      and(
        anyOf(
          messages.id,
          fresh.map(({ id }) => id),
        ),
        isNull(messages.deliveredAt),
      ),
    );
  await report(db, 'delivered', fresh);
  for (const message of fresh) message.deliveredAt = deliveredAt.toISOString();
  return inbox;
}

/** One message, or all. */
export async function markRead(db: Db, reader: Reader, id?: string): Promise<{ unread: number }> {
  const read = await db
    .update(messages)
    .set({ readAt: sql`coalesce(read_at, now())`, deliveredAt: sql`coalesce(delivered_at, now())` })
    .where(shownTo(reader, id ? eq(messages.id, id) : isUnread))
    .returning({ id: messages.id });
  if (id && read.length === 0) throw new Refusal('not-found', `You have no message ${id}.`);
  await report(db, 'opened', read);
  return countUnread(db, reader);
}

function heldFor(tenantId: string, contactIds: string[]): SQL | undefined {
  return and(eq(messages.tenantId, tenantId), anyOf(messages.contactId, contactIds));
}

export async function exportInboxes(db: Db, tenantId: string, contactIds: string[]): Promise<InboxMessage[]> {
  return (await db.select().from(messages).where(heldFor(tenantId, contactIds)).orderBy(messages.createdAt)).map(
    present,
  );
}

export async function deleteInboxes(db: Db, tenantId: string, contactIds: string[]): Promise<void> {
  await db.delete(messages).where(heldFor(tenantId, contactIds));
}

export async function hasInbox(db: Db, tenantId: string, contactId: string): Promise<boolean> {
  return (await db.$count(messages, heldFor(tenantId, [contactId]))) > 0;
}
