import { and, desc, eq, gt, isNull, sql } from 'drizzle-orm';
import { definitions, versions } from '../../schema/db/configuration.ts';
import { plans, tasks } from '../../schema/db/tasks.ts';
import type { CheckedInput, Output } from '../../schema/operations/index.ts';
import type { TaskState } from '../../schema/words.ts';
import type { Call } from '../access/call.ts';

export async function listPlans(
  { reports, member }: Call,
  { rule, when, limit, offset }: CheckedInput<'plans.list'>,
): Promise<Output<'plans.list'>> {
  const coming = gt(plans.sendAt, new Date());
  const found = await reports
    .select({
      id: plans.id,
      rule: definitions.name,
      version: versions.version,
      occurrence: plans.occurrence,
      sendAt: plans.sendAt,
      states: sql<TaskState[]>`(select array_agg(distinct state) from ${tasks} where plan_id = ${plans.id})`,
    })
    .from(plans)
    .innerJoin(definitions, eq(definitions.id, plans.ruleId))
    .innerJoin(versions, eq(versions.id, plans.versionId))
    .where(
      and(
        eq(plans.tenantId, member.tenantId),
        isNull(plans.replacedAt),
        when === 'coming' ? coming : sql`not ${coming}`,
        rule ? eq(definitions.name, rule) : undefined,
      ),
    )
    .orderBy(when === 'coming' ? plans.sendAt : desc(plans.sendAt), definitions.name)
    .limit(limit)
    .offset(offset);
  return found.map((plan) => ({ ...plan, states: plan.states ?? [], sendAt: plan.sendAt.toISOString() }));
}
