import { and, eq } from 'drizzle-orm';
import { tenants } from '../../schema/db/access.ts';
import { lanes } from '../../schema/db/traffic.ts';
import { LANE_PARTITIONS, laneTopic } from '../../schema/kafka/topics.ts';
import type { CheckedInput, Output } from '../../schema/operations/index.ts';
import { Refusal } from '../../schema/operations/refusal.ts';
import type { Call } from '../access/call.ts';
import { grantedAccounts } from '../providers/accounts.ts';
import { findTenant } from '../tenants/tenants.ts';
import { openLanes } from './lanes.ts';

export async function listLanes(call: Call): Promise<Output<'lanes.list'>> {
  const names = new Map((await call.db.select().from(tenants)).map(({ id, name }) => [id, name]));
  return (await openLanes(call))
    .map((lane) => ({
      ...lane,
      tenant: names.get(lane.tenantId) as string,
      provider: lane.spec.name,
      topic: `${call.settings.KAFKA_PREFIX}.${laneTopic(lane).name}`,
      heldUntil: lane.heldUntil && lane.heldUntil > new Date() ? lane.heldUntil.toISOString() : null,
    }))
    .sort((a, b) => `${a.tenant} ${a.provider}`.localeCompare(`${b.tenant} ${b.provider}`));
}

/** The pipelines see the new number, and attach their consumers anew. */
export async function growLane(
  call: Call,
  { tenant, provider, direct = false, partitions }: CheckedInput<'lanes.grow'>,
): Promise<Output<'lanes.grow'>> {
  const { db } = call;
  const { id: tenantId } = await findTenant(db, tenant);
  const providerId = (await grantedAccounts(db, tenantId)).find(({ name }) => name === provider)?.id;
  if (!providerId) throw new Refusal('not-found', `The tenant ${tenant} has no provider named ${provider}.`);
  const [before] = await db
    .select()
    .from(lanes)
    .where(and(eq(lanes.tenantId, tenantId), eq(lanes.providerId, providerId), eq(lanes.direct, direct)));
  const has = before?.partitions ?? LANE_PARTITIONS;
  if (partitions < has) throw new Refusal('conflict', `The lane has ${has} partitions, and Kafka can't take any away.`);

  const lane = { tenantId, providerId, direct, partitions };
  await db
    .insert(lanes)
    .values(lane)
    .onConflictDoUpdate({ target: [lanes.tenantId, lanes.providerId, lanes.direct], set: { partitions } });
  call.afterCommit(({ kafka }) => kafka.ensureTopic(laneTopic(lane)));
  return { tenant, provider, direct, partitions };
}
