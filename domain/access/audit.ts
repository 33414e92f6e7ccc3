import { desc, eq } from 'drizzle-orm';
import type { Db } from '../../infra/clients/postgres.ts';
import { auditLog } from '../../schema/db/access.ts';
import type { CheckedInput, Output } from '../../schema/operations/index.ts';
import type { Call } from './call.ts';

/** The actor in a tenant's log, where the operator is none of its members. */
export const OPERATOR = 'the platform operator';

export async function audit(db: Db, entry: typeof auditLog.$inferInsert): Promise<void> {
  await db.insert(auditLog).values(entry);
}

export async function listAudit(
  { reports, member }: Call,
  { limit, offset }: CheckedInput<'audit.list'>,
): Promise<Output<'audit.list'>> {
  const entries = await reports
    .select()
    .from(auditLog)
    .where(eq(auditLog.tenantId, member.tenantId))
    .orderBy(desc(auditLog.id))
    .limit(limit)
    .offset(offset);
  return entries.map(({ at, actor, operation, detail }) => ({ at: at.toISOString(), actor, operation, detail }));
}
