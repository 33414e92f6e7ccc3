import { sql } from 'drizzle-orm';
import type { Db } from '../../infra/clients/postgres.ts';

/**
 * Whose unapproved work a version of a rule holds. One member's edit to its audience makes a
 * version that also carries another's edit to its template, or to the rule itself.
 */
export async function authorsOf(db: Db, versionId: string): Promise<Set<string>> {
  const { rows } = await db.execute<{ author_id: string }>(sql`
    with this as (select * from versions where id = ${versionId}),
      approved as (
        select v.* from versions v join approvals a on a.version_id = v.id, this
        where a.tenant_id = this.tenant_id and a.state = 'approved'
      )
    select author_id from this
    union (
      select v.author_id from versions v, this
      where v.definition_id = this.definition_id and v.spec = this.spec
        and not exists (select from approved where approved.definition_id = this.definition_id and approved.spec = this.spec)
      order by v.version limit 1
    )
    union
    select v.author_id from this, jsonb_each_text(this.pins -> 'versions') pin, versions v
    where v.id = pin.value::uuid and pin.key not like 'senders/%'
      and not exists (select from approved where strpos(approved.pins::text, v.id::text) > 0)`);
  return new Set(rows.map((row) => row.author_id));
}
