// A throttle or an outage that one process meets holds for all. Each reads it with its lanes, five times a second.
import { and, eq, lte, sql } from 'drizzle-orm';
import type { Db } from '../../infra/clients/postgres.ts';
import { providers } from '../../schema/db/configuration.ts';
import { providerHealth } from '../../schema/db/traffic.ts';
import type { Account } from '../providers/accounts.ts';

/** What was learnt with settings that have since been edited counts for nothing. */
export async function reportHold(db: Db, { id, version }: Account, until: number, down: boolean): Promise<void> {
  await db.execute(sql`
    insert into provider_health select id, ${new Date(until)}, ${down} from ${providers} where id = ${id} and version = ${version}
    on conflict (provider_id) do update
    set held_until = greatest(provider_health.held_until, excluded.held_until), down = provider_health.down or excluded.down`);
}

/** A request that was in flight when the provider went down proves nothing. */
export async function reportRecovery(db: Db, { id }: Account): Promise<void> {
  await db
    .delete(providerHealth)
    .where(and(eq(providerHealth.providerId, id), lte(providerHealth.heldUntil, new Date())));
}
