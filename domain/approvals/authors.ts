import { sql } from 'drizzle-orm';
import type { Db } from '../../infra/clients/postgres.ts';
import type { Pins } from '../../schema/db/configuration.ts';

/**
 * Whose unapproved work these versions hold. One member's edit to an audience makes a version of
 * the rule that also carries another's edit to its template, or to the rule itself. Publishing a draft doesn't make it one's own.
 */
export async function authorsOf(db: Db, covers: Pins['versions']): Promise<string[]> {
  const { rows } = await db.execute<{ author_id: string }>(sql`
    with covered as (
      select key, v.* from jsonb_each_text(${JSON.stringify(covers)}) join versions v on v.id = value::uuid
      where key not like 'senders/%'
    ), alike as (
      select c.key, v.id, v.version, v.author_id from covered c
      join versions v on v.definition_id = c.definition_id and v.version <= c.version and v.spec - 'draft' = c.spec - 'draft'
    )
    select (array_agg(author_id order by version))[1] as author_id from alike
    group by key
    having not bool_or(exists (select from approvals where state = 'approved' and covers @> jsonb_build_object(alike.key, alike.id)))`);
  return rows.map((row) => row.author_id);
}
