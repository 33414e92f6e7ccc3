import { and, desc, eq, isNotNull, sql } from 'drizzle-orm';
import { type Db, one } from '../../infra/clients/postgres.ts';
import type { Pins } from '../../schema/db/configuration.ts';
import { doubtedOccurrences } from '../../schema/db/operations.ts';
import { plans, type TaskRow, tasks, taskTransitions } from '../../schema/db/tasks.ts';
import type { RuleRef } from '../../schema/temporal/workflows.ts';
import type { Channel, TaskState } from '../../schema/words.ts';
import { pinnedLibrary } from '../configuration/library.ts';
import { messageIdPrefix } from '../messages/ids.ts';
import { marketsOf } from '../rules/content.ts';
import type { Occurrence } from '../rules/occurrences.ts';
import type { ApprovedRule } from '../rules/rules.ts';
import { type Leg, legsOf, providersOf, weightsOf } from '../rules/sends.ts';
import { timingOf } from '../rules/timing.ts';
import { standingPause } from '../tasks/brakes.ts';
import { SYSTEM, transition } from '../tasks/transitions.ts';
import { traceFor } from '../watching/traces.ts';
import { derivedId } from './derived-id.ts';

/** Makes a plan with a task for each channel and market. Does nothing if the occurrence has a plan. */
export async function createPlan(
  tx: Db,
  ref: RuleRef,
  rule: ApprovedRule,
  occurrence: Occurrence,
  also: Partial<typeof tasks.$inferInsert> = {},
): Promise<string> {
  const { tenantId, definitionId: ruleId, spec } = rule;
  const planId = derivedId(ruleId, rule.version, occurrence.name);
  const plan = { id: planId, tenantId, ruleId, versionId: rule.id, occurrence: occurrence.name, sendAt: occurrence.at };
  if ((await tx.insert(plans).values(plan).onConflictDoNothing().returning()).length === 0) return planId;

  const doubted = and(
    eq(doubtedOccurrences.tenant, ref.tenant),
    eq(doubtedOccurrences.rule, ref.rule),
    eq(doubtedOccurrences.occurrence, occurrence.name),
  );
  const doubt = (await tx.$count(doubtedOccurrences, doubted)) > 0 ? { inDoubt: true, startedAt: new Date() } : {};
  const cause = `version ${rule.version} is approved`;
  const pausedBy = await standingPause(tx, tenantId, spec);
  const markets = spec.markets ? marketsOf(spec, await pinnedLibrary(tx, rule.pins)) : [undefined];
  const shared = {
    ...doubt,
    tenantId,
    planId,
    versionId: rule.id,
    priority: spec.priority,
    traceparent: await traceFor(tx, ruleId),
    state: 'scheduled',
    cause,
  } as const;

  for (const leg of legsOf(spec)) {
    const { channel, source } = leg;
    for (const market of markets) {
      const idOn = (on: Channel): string => derivedId(planId, on, ...(market ? [market.name] : []));
      const id = idOn(channel);
      const own = {
        id,
        channel,
        market: market?.name,
        paced: leg.rate !== undefined,
        sourceId: source && idOn(source),
        messagePrefix: messageIdPrefix({ planId, channel }),
        ...routingOf(leg, rule.pins),
      };
      const task = await one(
        tx
          .insert(tasks)
          .values({ ...shared, ...own, ...timingOf(spec, occurrence, market?.timeZone), ...also })
          .returning(),
      );
      await tx.insert(taskTransitions).values({ tenantId, taskId: id, state: task.state, cause, actor: SYSTEM });
      const carried = await replacedState(tx, plan, task);
      if (carried) await transition(tx, task, carried, { cause: `the task that it replaces was ${carried}` });
      else if (pausedBy) await transition(tx, task, 'paused', { cause: `its ${pausedBy} is paused` }, { pausedBy });
    }
  }
  return planId;
}

function routingOf(leg: Leg, { providers }: Pins): Pick<TaskRow, 'providerId' | 'routes' | 'backupId' | 'providerIds'> {
  const idOf = (name: string): string => providers[name] as string;
  const providerIds = providersOf(leg).map(idOf);
  return {
    providerId: providerIds[0] as string,
    routes: weightsOf(leg).map(({ name, weight }) => ({ providerId: idOf(name), weight })),
    backupId: leg.backup ? idOf(leg.backup) : null,
    providerIds,
  };
}

/** An edit undoes nobody's pause or stop, also where it adds or drops markets. */
async function replacedState(
  tx: Db,
  plan: { ruleId: string; occurrence: string },
  { channel, market }: TaskRow,
): Promise<TaskState | undefined> {
  const [replaced] = await tx
    .select({ state: tasks.replacedState, pausedBy: tasks.pausedBy })
    .from(plans)
    .innerJoin(tasks, eq(tasks.planId, plans.id))
    .where(and(eq(plans.ruleId, plan.ruleId), eq(plans.occurrence, plan.occurrence), isNotNull(plans.replacedAt)))
    // Without a task of its own kind, it is treated as the plan's least active one was.
    .orderBy(
      desc(plans.replacedAt),
      desc(sql`${tasks.channel} = ${channel} and ${tasks.market} is not distinct from ${market}`),
      desc(sql`${tasks.replacedState} in ('stopped', 'paused')`),
    )
    .limit(1);
  // A pause of its rule or campaign holds by itself, for as long as it stands.
  const ownPause = replaced?.state === 'paused' && !replaced.pausedBy;
  return ownPause || replaced?.state === 'stopped' ? (replaced.state as TaskState) : undefined;
}
