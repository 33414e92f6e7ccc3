// Kafka keeps events for a limited time, so somebody must hear of a source that isn't being read.
import { type SQL, sql } from 'drizzle-orm';
import { type Db, interval } from '../../infra/clients/postgres.ts';

/** A consumer tries again several times before it fails, and one that is stuck fails again within this. */
const QUIET = sql`interval '2 minutes'`;

export async function noteFailure(db: Db, sourceId: string): Promise<void> {
  await db.execute(sql`
    insert into source_failures as f values (${sourceId}, now(), now())
    on conflict (source_id) do update set at = now(), since = case when f.at > now() - ${QUIET} then f.since else now() end`);
}

/** The `tenant_id` and `name` of each that has been failing for so long, and still is. */
export function stuckSources(forMs: number): SQL {
  return sql`
    select tenant_id, name from source_failures join definitions on id = source_id
    where deleted_at is null and at > now() - ${QUIET} and at - since >= ${interval(forMs)}::interval`;
}
