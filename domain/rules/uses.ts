import { sql } from 'drizzle-orm';
import type { Db } from '../../infra/clients/postgres.ts';
import type { Pins } from '../../schema/db/configuration.ts';
import { endStates } from '../../schema/words.ts';

/** A rule whose approved version, or an unfinished task of which, pins these providers or this key. */
export async function ruleThatUses(
  db: Db,
  tenantId: string,
  what: Pick<Pins, 'providers'> | { key: string },
): Promise<string | undefined> {
  const { rows } = await db.execute<{ name: string }>(sql`
    select d.name from definitions d join versions v on v.definition_id = d.id
    where d.tenant_id = ${tenantId} and d.kind = 'rules'
      and ${'key' in what ? sql`v.pins -> 'versions' ? ${what.key}` : sql`v.pins @> ${JSON.stringify(what)}`}
      and (v.version = d.approved_version
        or v.id in (select version_id from tasks where closed_at is null and state not in ${[...endStates]}))
    limit 1`);
  return rows[0]?.name;
}
