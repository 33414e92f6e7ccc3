// A trace's context is stored with the rule and its tasks, so it outlasts every timer and restart.

import { randomBytes } from 'node:crypto';
import { sql } from 'drizzle-orm';
import type { Db } from '../../infra/clients/postgres.ts';

/** Takes the id of a task, a plan or a rule. */
export async function traceOf(db: Db, id: string): Promise<string | undefined> {
  const { rows } = await db.execute<{ traceparent: string | null }>(sql`
    select traceparent from tasks where id = ${id} or plan_id = ${id}
    union all select traceparent from definitions where id = ${id} and approved_at > now() - interval '1 minute' limit 1`);
  return rows[0]?.traceparent ?? undefined;
}

/** A plan that follows at once on its approval is in that request's trace. Any other begins its own. */
export async function traceFor(db: Db, ruleId: string): Promise<string> {
  return (await traceOf(db, ruleId)) ?? `00-${randomBytes(16).toString('hex')}-${randomBytes(8).toString('hex')}-01`;
}
