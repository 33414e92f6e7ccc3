// A rule's approval covers its plans, but for those that the policy singles out.
import { and, eq, isNotNull, ne, notInArray, type SQL, sql } from 'drizzle-orm';
import { type Db, one } from '../../infra/clients/postgres.ts';
import type { Platform } from '../../infra/platform.ts';
import { type ApprovalRow, approvals, type Estimate } from '../../schema/db/approvals.ts';
import { tasks } from '../../schema/db/tasks.ts';
import type { ApprovalRef } from '../../schema/temporal/workflows.ts';
import { endStates } from '../../schema/words.ts';
import { estimatePlan, estimateRule } from '../rehearsals/estimates.ts';
import { loadRule } from '../rules/loading.ts';
import { actIfFileIsLost } from '../tasks/lost-files.ts';
import { expireIfLate } from '../tasks/progress.ts';
import { lockTasksOfPlan, phaseOf, planOf } from '../tasks/transitions.ts';
import { type ApprovalPolicy, readApprovalPolicies } from './policies.ts';
import { refOf, selectApprovals } from './records.ts';
import { insertApproval, lastApprovalOf } from './requests.ts';

const ABOVE = { times: 2, moreRows: 10_000 };

/** Runs before the plan is sharded, and so before any of its tasks can start. Returns the approval that it waits for. */
export async function reviewPlan(platform: Platform, planId: string): Promise<ApprovalRef | undefined> {
  const { db } = platform;
  const [asked] = await selectApprovals(db, eq(approvals.planId, planId));
  if (asked) return asked.state === 'pending' ? refOf(asked) : undefined;
  const plan = await planOf(db, { planId });
  const own = await db.transaction(async (tx) => {
    const found = [];
    for (const task of await lockTasksOfPlan(tx, planId)) found.push(await expireIfLate(tx, task));
    return found;
  });
  const isPast = own.some(({ audience, startedAt }) => audience !== null || startedAt);
  if (isPast || !own.some((task) => phaseOf(task) === 'sharding')) return undefined;

  const { rule: ofRules, plan: ofPlans } = await readApprovalPolicies(db, plan.tenantId);
  const ofRule = (await lastApprovalOf(db, plan.versionId)) as ApprovalRow;
  const { rows, cost } = await estimatePlan(platform, await loadRule(db, plan.versionId), plan, false).catch(
    async (error: unknown) => {
      for (const { id } of own) await actIfFileIsLost(platform, id, error);
      throw error;
    },
  );
  const cause = ofPlans?.always
    ? 'the policy asks it of every plan'
    : await excess(platform, ofRule, { rows, cost }, ofPlans?.above);
  if (!cause) return undefined;

  return db.transaction(async (tx) => {
    const waiting = (await lockTasksOfPlan(tx, planId)).filter((task) => phaseOf(task) === 'sharding');
    if (waiting.length === 0 || (await tx.$count(approvals, eq(approvals.planId, planId))) > 0) return undefined;
    const expiresAt = new Date(Math.max(...waiting.map(({ startBy, sendBy }) => Math.min(+startBy, +sendBy))));
    const { tenantId, name, version, versionId, authorId, authors } = ofRule;
    const request = {
      tenantId,
      name,
      version,
      versionId,
      authorId,
      authors,
      planId,
      cause,
      expiresAt,
      estimate: { rows, cost },
    };
    const { groups = ofRules?.groups, webhook = ofRules?.webhook } = ofPlans ?? {};
    return refOf(
      await insertApproval({ ...platform, db: tx }, { ...request, kind: 'plan' }, { ...ofPlans, groups, webhook }),
    );
  });
}

/** What is approved is the most of the rule's estimate and of its plans that were approved since. */
async function excess(
  platform: Platform,
  ofRule: ApprovalRow,
  real: Estimate,
  above: ApprovalPolicy['above'],
): Promise<string | undefined> {
  const { times, moreRows, moreCost } = { ...ABOVE, ...above };
  const rows = real.rows ?? 0;
  if (rows <= moreRows && !real.cost) return undefined;
  const plans = await platform.db
    .select({ estimate: approvals.estimate })
    .from(approvals)
    .where(
      and(eq(approvals.versionId, ofRule.versionId), isNotNull(approvals.planId), eq(approvals.state, 'approved')),
    );
  const approved = [await approvedEstimate(platform, ofRule), ...plans.map(({ estimate }) => estimate as Estimate)];
  const isFarAbove = (value: number, estimate: number, margin: number): boolean =>
    value > estimate * times && value - estimate > margin;

  const mostRows = Math.max(...approved.map((one) => one.rows ?? 0));
  if (isFarAbove(rows, mostRows, moreRows)) return `its audience has ${rows} rows, and ${mostRows} were approved`;
  // Rows that were approved before there was a price have no cost to compare with.
  const [dearest] = approved
    .filter((one) => one.cost !== null || one.rows === null)
    .sort((a, b) => Number(b.cost) - Number(a.cost));
  if (!real.cost || !dearest) return undefined;
  const cost = Number(dearest.cost);
  // Fanfare knows no currency, so by default the margin is what so many messages cost.
  const margin = moreCost ?? moreRows * (cost > 0 ? cost / Number(dearest.rows) : real.cost / rows);
  return isFarAbove(real.cost, cost, margin) ? `it costs about ${real.cost}, and ${cost} was approved` : undefined;
}

/** Of a rule. It is taken once, moments after its first approver has seen it. */
export async function approvedEstimate(
  platform: Platform,
  { id, versionId, decidedAt, estimate }: ApprovalRow,
): Promise<Estimate> {
  if (estimate) return estimate;
  const { db } = platform;
  const { rows, cost } = await estimateRule(platform, await loadRule(db, versionId), false, decidedAt ?? undefined);
  const first = sql`coalesce(estimate, ${JSON.stringify({ rows, cost })})`;
  return (await one(db.update(approvals).set({ estimate: first }).where(eq(approvals.id, id)).returning()))
    .estimate as Estimate;
}

export async function awaitsApproval(db: Db, planId: string): Promise<boolean> {
  return (await db.$count(approvals, and(eq(approvals.planId, planId), ne(approvals.state, 'approved')))) > 0;
}

export function isOver(planId: string | SQL): SQL {
  return sql`not exists (select from ${tasks} where ${tasks.planId} = ${planId} and ${notInArray(tasks.state, [...endStates])})`;
}

export async function planHasEnded(db: Db, planId: string): Promise<boolean> {
  return (await db.execute(sql`select where ${isOver(planId)}`)).rowCount === 1;
}
