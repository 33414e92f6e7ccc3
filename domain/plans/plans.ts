import { and, desc, eq, inArray, isNotNull, isNull, lte, notLike, sql } from 'drizzle-orm';
import { type Db, one } from '../../infra/clients/postgres.ts';
import type { Platform } from '../../infra/platform.ts';
import { doubtedOccurrences } from '../../schema/db/operations.ts';
import { plans, tasks, taskTransitions } from '../../schema/db/tasks.ts';
import { toMilliseconds } from '../../schema/duration.ts';
import { Refusal } from '../../schema/operations/refusal.ts';
import type { PlanRef, RuleRef } from '../../schema/temporal/workflows.ts';
import { type Channel, hasEnded, type TaskState } from '../../schema/words.ts';
import type { Call } from '../access/call.ts';
import { getVersion } from '../configuration/definitions.ts';
import { findRule } from '../rules/loading.ts';
import { BY_HAND, type Occurrence, ONCE, occurrences } from '../rules/occurrences.ts';
import { type ApprovedRule, lockRule } from '../rules/rules.ts';
import { deleteSchedule } from '../rules/schedules.ts';
import { standingPause } from '../tasks/brakes.ts';
import { wakeWorkflows } from '../tasks/control.ts';
import { lockTasksOfPlan, SYSTEM, transition } from '../tasks/transitions.ts';
import { derivedId } from './derived-id.ts';

/** Two, so that the next plan exists even if the clocks skip one firing of the Schedule. */
const PLANS_AHEAD = 2;

/** Makes sure that the rule's coming plans exist, and returns those whose workflow hasn't begun. */
export async function ensurePlans(
  platform: Platform,
  ruleId: string,
  { everyMissed = false } = {},
): Promise<PlanRef[]> {
  return platform.db.transaction(async (tx) => {
    const { ref, approved } = await lockRule(tx, ruleId);
    if (!approved) return deleteSchedule(platform, ref).then(() => []);
    for (const occurrence of await wantedOccurrences(tx, approved, everyMissed))
      await createPlan(tx, ref, approved, occurrence);
    const unbegun = await tx
      .select({ planId: plans.id, occurrence: plans.occurrence })
      .from(plans)
      .where(and(eq(plans.ruleId, ruleId), isNull(plans.begunAt), isNull(plans.replacedAt)));
    return unbegun.map((plan) => ({ ...ref, ...plan }));
  });
}

async function wantedOccurrences(tx: Db, rule: ApprovedRule, everyMissed: boolean): Promise<Occurrence[]> {
  const now = new Date();
  const { schedule } = rule.spec;
  if (schedule === 'now' || 'at' in schedule) return [...occurrences(schedule, rule.approvedAt)];

  const missed: Occurrence[] = [];
  const coming: Occurrence[] = [];
  for (const occurrence of occurrences(schedule, await plannedUntil(tx, rule, now))) {
    if (occurrence.at <= now) missed.push(occurrence);
    else if (coming.push(occurrence) === PLANS_AHEAD) break;
  }
  // Of the occurrences that an outage passed over, only the latest is still worth sending.
  return [...(everyMissed ? missed : missed.slice(-1)), ...coming];
}

/** The version's last past occurrence. At first that is its approval, or just before a plan that it replaced. */
async function plannedUntil(tx: Db, { id, definitionId, approvedAt }: ApprovedRule, now: Date): Promise<Date> {
  const { last, replaced } = await one(
    tx
      .select({
        last: sql`max(${plans.sendAt}) filter (where ${plans.versionId} = ${id})`.mapWith(plans.sendAt),
        replaced: sql`min(${plans.sendAt}) filter (where ${plans.replacedAt} >= ${approvedAt})`.mapWith(plans.sendAt),
      })
      .from(plans)
      .where(and(eq(plans.ruleId, definitionId), lte(plans.sendAt, now), notLike(plans.occurrence, `${BY_HAND}%`))),
  );
  return last ?? (replaced && replaced <= approvedAt ? new Date(replaced.getTime() - 1) : approvedAt);
}

/** Does nothing if the occurrence has a plan. */
async function createPlan(
  tx: Db,
  ref: RuleRef,
  rule: ApprovedRule,
  { name: occurrence, at: sendAt }: Occurrence,
): Promise<string> {
  const { tenantId, definitionId: ruleId } = rule;
  const planId = derivedId(ruleId, rule.version, occurrence);
  const after = (duration: string): Date => new Date(sendAt.getTime() + toMilliseconds(duration));
  const created = await tx
    .insert(plans)
    .values({
      id: planId,
      tenantId,
      ruleId,
      versionId: rule.id,
      occurrence,
      sendAt,
      startBy: after(rule.spec.startWithin),
    })
    .onConflictDoNothing()
    .returning();
  if (created.length === 0) return planId;

  const doubted = and(
    eq(doubtedOccurrences.tenant, ref.tenant),
    eq(doubtedOccurrences.rule, ref.rule),
    eq(doubtedOccurrences.occurrence, occurrence),
  );
  const doubt = (await tx.$count(doubtedOccurrences, doubted)) > 0 ? { inDoubt: true, startedAt: new Date() } : {};
  const cause = `version ${rule.version} is approved`;
  const pausedBy = await standingPause(tx, tenantId, rule.spec);
  for (const { channel } of rule.spec.send) {
    const send = { channel, providerId: rule.pins.providers[channel] as string, versionId: rule.id };
    const id = derivedId(planId, channel);
    const values = { ...send, ...doubt, id, tenantId, planId, cause, sendAt, sendBy: after(rule.spec.sendWithin) };
    const task = await one(
      tx
        .insert(tasks)
        .values({ ...values, state: 'scheduled' })
        .returning(),
    );
    await tx.insert(taskTransitions).values({ tenantId, taskId: id, state: 'scheduled', cause, actor: SYSTEM });
    const carried = await replacedState(tx, { ruleId, occurrence }, channel);
    if (carried) await transition(tx, task, carried, { cause: `the task that it replaces was ${carried}` });
    else if (pausedBy) await transition(tx, task, 'paused', { cause: `its ${pausedBy} is paused` }, { pausedBy });
  }
  return planId;
}

/** An edit undoes nobody's pause or stop. */
async function replacedState(
  tx: Db,
  plan: { ruleId: string; occurrence: string },
  channel: Channel,
): Promise<TaskState | undefined> {
  const [replaced] = await tx
    .select({ state: tasks.replacedState, pausedBy: tasks.pausedBy })
    .from(plans)
    .innerJoin(tasks, and(eq(tasks.planId, plans.id), eq(tasks.channel, channel)))
    .where(and(eq(plans.ruleId, plan.ruleId), eq(plans.occurrence, plan.occurrence), isNotNull(plans.replacedAt)))
    .orderBy(desc(plans.replacedAt))
    .limit(1);
  // A pause of its rule or campaign holds by itself, for as long as it stands.
  const ownPause = replaced?.state === 'paused' && !replaced.pausedBy;
  return ownPause || replaced?.state === 'stopped' ? (replaced.state as TaskState) : undefined;
}

/** True of a `now` or `at` version whose rule has a plan for its one occurrence already. */
export async function isSpent(db: Db, versionId: string): Promise<boolean> {
  const { definitionId, spec } = await getVersion(db, 'rules', versionId);
  if (spec.schedule !== 'now' && 'cron' in spec.schedule) return false;
  return (
    (await db.$count(
      plans,
      and(eq(plans.ruleId, definitionId), eq(plans.occurrence, ONCE), isNull(plans.replacedAt)),
    )) > 0
  );
}

/** Stops the rule's plans that have sent nothing, and frees their occurrences for another version. */
export async function replacePlans(
  call: Call,
  rule: RuleRef,
  cause: string,
  { byHandToo }: { byHandToo: boolean },
): Promise<void> {
  const { db, member } = call;
  const waiting = db
    .select({ id: tasks.planId })
    .from(tasks)
    .where(and(isNull(tasks.closedAt), isNull(tasks.startedAt)));
  const candidates = await db
    .select({ id: plans.id })
    .from(plans)
    .where(
      and(
        eq(plans.ruleId, rule.ruleId),
        isNull(plans.replacedAt),
        inArray(plans.id, waiting),
        byHandToo ? undefined : notLike(plans.occurrence, `${BY_HAND}%`),
      ),
    );

  for (const { id } of candidates) {
    const planned = await lockTasksOfPlan(db, id);
    if (planned.some((task) => task.startedAt)) continue;
    await db.update(plans).set({ replacedAt: new Date() }).where(eq(plans.id, id));
    await db.update(tasks).set({ replacedState: tasks.state }).where(eq(tasks.planId, id));
    for (const task of planned.filter(({ state }) => !hasEnded(state))) {
      await transition(db, task, 'stopped', { cause, actor: member.name });
      call.afterCommit((platform) => wakeWorkflows(platform, task.id));
    }
  }
}

export async function runRule(call: Call, name: string): Promise<string> {
  const { db } = call;
  const { ref, approved } = await lockRule(db, (await findRule(call, name)).ruleId);
  if (!approved) throw new Refusal('conflict', `The rule ${name} has no approved version yet.`);

  const at = new Date();
  const occurrence = `${BY_HAND}${at.toISOString()}`;
  const planId = await createPlan(db, ref, approved, { name: occurrence, at });
  call.afterCommit(() => call.temporal.start('plan', { ...ref, planId, occurrence }));
  return planId;
}
