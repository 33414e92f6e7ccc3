// The platform operator's brake. It is a row in Postgres that every claim looks at, so it needs no other server.
import { and, eq, sql } from 'drizzle-orm';
import type { Db } from '../../infra/clients/postgres.ts';
import { tenants } from '../../schema/db/access.ts';
import { providers } from '../../schema/db/configuration.ts';
import { holds } from '../../schema/db/operations.ts';
import type { Hold } from '../../schema/operations/brakes.ts';
import type { CheckedInput } from '../../schema/operations/index.ts';
import { Refusal } from '../../schema/operations/refusal.ts';
import { audit, OPERATOR } from '../access/audit.ts';
import { SEND } from './chain.ts';
import { listNodes, switchNode, waitForClaims } from './switches.ts';

export async function listHolds(db: Db): Promise<Hold[]> {
  const named = await db
    .select({ scope: holds.scope, name: sql<string>`coalesce(${tenants.name}, ${providers.name})` })
    .from(holds)
    .leftJoin(tenants, eq(tenants.id, holds.targetId))
    .leftJoin(providers, eq(providers.id, holds.targetId))
    .orderBy(holds.scope, tenants.name, providers.name);
  const all = (await listNodes(db)).some(({ name, mode }) => name === SEND && mode === 'held');
  return all ? [{ scope: 'platform', name: null }, ...named] : named;
}

export async function setHold(tx: Db, { scope, name }: CheckedInput<'holds.add'>, held: boolean): Promise<Hold[]> {
  if ((scope === 'platform') !== !name)
    throw new Refusal('invalid', 'A tenant or a provider needs its name, and the platform takes none.');
  if (scope === 'platform') return switchNode(tx, SEND, held ? 'held' : 'running').then(() => listHolds(tx));

  const table = scope === 'tenant' ? tenants : providers;
  const [target] = await tx
    .select({ id: table.id })
    .from(table)
    .where(eq(table.name, name as string));
  if (!target) throw new Refusal('not-found', `There is no ${scope} named ${name}.`);
  if (held) await tx.insert(holds).values({ scope, targetId: target.id }).onConflictDoNothing();
  else await tx.delete(holds).where(and(eq(holds.scope, scope), eq(holds.targetId, target.id)));
  if (scope === 'tenant') {
    await audit(tx, {
      tenantId: target.id,
      actor: OPERATOR,
      operation: held ? 'holds.add' : 'holds.release',
      detail: { scope },
    });
  }
  const standing = await listHolds(tx);
  await waitForClaims(tx);
  return standing;
}

/** Why nothing may leave for this tenant through this provider, if that is so. */
export async function holdOn(db: Db, tenantId: string, providerId: string): Promise<string | null> {
  const { rows } = await db.execute<{ held: string | null }>(sql`select hold_on(${tenantId}, ${providerId}) as held`);
  return rows[0]?.held ?? null;
}
