import { and, eq, inArray, isNull, lte, notLike, sql } from 'drizzle-orm';
import { type Db, one } from '../../infra/clients/postgres.ts';
import type { Platform } from '../../infra/platform.ts';
import { plans, tasks } from '../../schema/db/tasks.ts';
import { DAY_MS } from '../../schema/duration.ts';
import { Refusal } from '../../schema/operations/refusal.ts';
import type { PlanRef, RuleRef } from '../../schema/temporal/workflows.ts';
import { hasEnded } from '../../schema/words.ts';
import type { Call } from '../access/call.ts';
import { getVersion } from '../configuration/definitions.ts';
import { isDirect, refuseIfDirect } from '../direct/scenes.ts';
import { endStreams } from '../direct/streams.ts';
import { findRule } from '../rules/loading.ts';
import { BY_HAND, type Occurrence, ONCE, occurrences } from '../rules/occurrences.ts';
import { type ApprovedRule, lockRule } from '../rules/rules.ts';
import { deleteSchedule } from '../rules/schedules.ts';
import { spansZones, validity, ZONES_APART_MS } from '../rules/timing.ts';
import { lockPauses } from '../tasks/brakes.ts';
import { wakeWorkflows } from '../tasks/control.ts';
import { lockTasksOfPlan, transition } from '../tasks/transitions.ts';
import { createPlan } from './creation.ts';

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
    if (isDirect(approved.spec)) return [];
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
  const { from, until } = validity(rule.spec);
  const after = Math.max((await plannedUntil(tx, rule, now)).getTime(), rule.coveredUntil?.getTime() ?? 0, from - 1);
  // A task in the east can be due a day before its plan.
  const horizon = now.getTime() + (spansZones(rule.spec) ? ZONES_APART_MS + DAY_MS : 0);
  for (const occurrence of occurrences(schedule, new Date(after))) {
    if (occurrence.at.getTime() >= until) break;
    if (occurrence.at <= now) missed.push(occurrence);
    else if (coming.push(occurrence) >= PLANS_AHEAD && occurrence.at.getTime() > horizon) break;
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
  await lockPauses(db, member.tenantId, true);
  if (isDirect({ name: rule.rule })) return endStreams(db, rule.ruleId);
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
  refuseIfDirect({ name });
  const { ref, approved } = await lockRule(db, (await findRule(call, name)).ruleId);
  if (!approved) throw new Refusal('conflict', `The rule ${name} has no approved version yet.`);

  const at = new Date();
  if (at.getTime() >= validity(approved.spec).until)
    throw new Refusal('conflict', `The rule ${name} was valid until ${approved.spec.validUntil}.`);
  const occurrence = `${BY_HAND}${at.toISOString()}`;
  const planId = await createPlan(db, ref, approved, { name: occurrence, at }, { traceparent: call.traceparent });
  call.afterCommit(() => call.temporal.start('plan', { ...ref, planId, occurrence }));
  return planId;
}
