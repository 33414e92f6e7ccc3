// What a member should hear of without looking. A notice is written with the change that it tells of, and mailed after.
import { and, desc, eq, sql } from 'drizzle-orm';
import type { Db } from '../../infra/clients/postgres.ts';
import { notices } from '../../schema/db/access.ts';
import type { TaskRow } from '../../schema/db/tasks.ts';
import type { CheckedInput, Output } from '../../schema/operations/index.ts';
import type { Call } from '../access/call.ts';

export type Notice = Pick<typeof notices.$inferInsert, 'subject' | 'text' | 'key' | 'enclosure'>;

export async function tell(db: Db, readers: { id: string; tenantId: string }[], notice: Notice): Promise<void> {
  const rows = readers.map(({ id, tenantId }) => ({ ...notice, tenantId, memberId: id }));
  if (rows.length > 0) await db.insert(notices).values(rows).onConflictDoNothing();
}

/** Where the author has left, or is the platform operator, the admins hear it. */
export async function tellAuthor(
  tx: Db,
  { id, tenantId, versionId, channel, market, state, cause }: TaskRow,
): Promise<void> {
  const what = `its ${channel} task${market ? ` for ${market}` : ''} is ${state}`;
  await tx.execute(sql`
    with present as (select id, role from members where tenant_id = ${tenantId} and removed_at is null)
    insert into notices (tenant_id, member_id, subject, text)
    select ${tenantId}, m.id, (v.spec ->> 'name') || ${`: ${what}`}, ${`${cause}.\n\nfanfare tasks show ${id}`}
    from versions v, present m
    where v.id = ${versionId} and (m.id = v.author_id or (m.role = 'admin' and v.author_id not in (select id from present)))`);
}

export async function listNotices(
  { db, member }: Call,
  { limit, offset }: CheckedInput<'notices.list'>,
): Promise<Output<'notices.list'>> {
  const own = and(eq(notices.tenantId, member.tenantId), eq(notices.memberId, member.id));
  const found = await db.select().from(notices).where(own).orderBy(desc(notices.id)).limit(limit).offset(offset);
  return found.map((notice) => ({ ...notice, createdAt: notice.createdAt.toISOString() }));
}
