// Takes a plan from its rule's audience to one stored file.
import { and, eq } from 'drizzle-orm';
import { type Platform, rootCause } from '../../infra/platform.ts';
import { plans, type TaskRow, tasks } from '../../schema/db/tasks.ts';
import { Refusal } from '../../schema/operations/refusal.ts';
import { attributesOf, compileSends } from '../rules/content.ts';
import { type LoadedRule, loadRule, selectionOf } from '../rules/loading.ts';
import { legsOf } from '../rules/sends.ts';
import { expireIfLate } from '../tasks/progress.ts';
import { advanceAll, lockTasksOfPlan, phaseOf, planOf } from '../tasks/transitions.ts';
import { watched } from './csv.ts';
import { getFile, readFile, storeTable } from './files.ts';
import { marketRouter, storeByMarket } from './markets.ts';
import { countryIn, openAudience, plainFile } from './selection.ts';
import { askService, fetchAnswer } from './service.ts';

export interface AudienceStep {
  next: 'done' | 'assemble' | 'wait';
  waitMs: number;
  heartbeatMs: number;
}

type Plan = typeof plans.$inferSelect;

interface Made {
  fileId: string;
  shareOf(task: TaskRow): { fileId: string; country?: string };
}

/** Does what is quick, and says what is left to do. */
export async function advanceAudience(platform: Platform, planId: string): Promise<AudienceStep> {
  const { FANFARE_SWEEP_EVERY: waitMs, FANFARE_LEASE: heartbeatMs } = platform.settings;
  const step = (next: AudienceStep['next']): AudienceStep => ({ next, waitMs, heartbeatMs });
  const plan = await planIfWaiting(platform, planId);
  if (!plan) return step('done');
  const rule = await loadRule(platform.db, plan.versionId);
  const { service, country } = rule.audience;
  const fileId = rule.spec.markets ? undefined : plainFile(rule.audience);
  if (fileId)
    return deliver(platform, planId, { fileId, shareOf: () => ({ fileId, country }) }).then(() => step('done'));
  if (!service || plan.answer) return step('assemble');

  if (!plan.audienceAskedAt) {
    const needs = {
      rule: rule.spec.name,
      channels: legsOf(rule.spec).map(({ channel }) => channel),
      placeholders: attributesOf(await compileSends(platform, rule)),
    };
    try {
      await askService(platform, plan, service, needs);
      await explainWait(platform, planId, 'the audience service has taken the request');
    } catch (error) {
      if (await failIfFinal(platform, planId, error, "the audience service can't be asked")) return step('done');
    }
  }
  return step('wait');
}

/** Evaluates segments, fetches a service's files, and applies inclusions and exclusions. */
export async function assembleAudience(platform: Platform, planId: string, beat: () => void): Promise<void> {
  const plan = await planIfWaiting(platform, planId);
  if (!plan) return;
  try {
    await deliver(platform, planId, await assemble(platform, plan, await loadRule(platform.db, plan.versionId), beat));
  } catch (error) {
    beat();
    if (!(await failIfFinal(platform, planId, error, "the audience can't be made"))) throw error;
  }
}

async function assemble(platform: Platform, plan: Plan, rule: LoadedRule, beat: () => void): Promise<Made> {
  const selection = selectionOf(
    platform,
    rule,
    plan.sendAt.getTime(),
    attributesOf(await compileSends(platform, rule)),
  );
  const answer = plan.answer ? await fetchAnswer(platform, plan, plan.answer, beat) : undefined;
  const source = await openAudience({ ...selection, answer, planId: plan.id }, rule.audience);
  const { tenantId } = plan;
  const uploaded = plainFile(rule.audience);
  const file = await (uploaded
    ? getFile(platform.db, tenantId, uploaded)
    : storeTable(platform, tenantId, watched(source, beat)));
  const { markets = [] } = selection;

  const shares = new Map<string, ReturnType<Made['shareOf']>>();
  for (const { channel } of markets.length > 0 ? rule.spec.send : []) {
    const router = marketRouter(file.columns, channel, markets, (market) => countryIn(source, market));
    const ids = await storeByMarket(
      platform,
      tenantId,
      watched(readFile(platform.store, file), beat),
      router,
      markets.length,
    );
    for (const [at, market] of markets.entries())
      shares.set(`${channel} ${market.name}`, { fileId: ids[at] as string, country: countryIn(source, market) });
  }
  return {
    fileId: file.id,
    shareOf: ({ channel, market }) =>
      shares.get(`${channel} ${market}`) ?? { fileId: file.id, country: countryIn(source) },
  };
}

/** A Refusal fails the plan's tasks. Anything else is shown on them, and tried again until the deadline. */
async function failIfFinal(platform: Platform, planId: string, error: unknown, what: string): Promise<boolean> {
  const cause = `${what}: ${rootCause(error).message}`
    .replace(/\p{Cc}/gu, ' ')
    .slice(0, 500)
    .toWellFormed();
  if (error instanceof Refusal)
    await platform.db.transaction((tx) => advanceAll(tx, planId, 'awaiting-audience', 'failed', cause));
  else await explainWait(platform, planId, `${cause}; trying again`);
  return error instanceof Refusal;
}

async function explainWait({ db }: Platform, planId: string, cause: string): Promise<void> {
  await db
    .update(tasks)
    .set({ cause })
    .where(and(eq(tasks.planId, planId), eq(tasks.state, 'awaiting-audience')));
}

function deliver({ db }: Platform, planId: string, { fileId, shareOf }: Made): Promise<void> {
  return db.transaction(async (tx) => {
    if (!(await advanceAll(tx, planId, 'awaiting-audience', 'sharding', 'the audience arrived'))) return;
    await tx.update(plans).set({ fileId }).where(eq(plans.id, planId));
    for (const task of await lockTasksOfPlan(tx, planId))
      await tx.update(tasks).set(shareOf(task)).where(eq(tasks.id, task.id));
  });
}

/** Starts the wait for the audience, or ends it if it is overdue. Gives the plan while a task still waits. */
function planIfWaiting({ db, settings }: Platform, planId: string): Promise<Plan | undefined> {
  return db.transaction(async (tx) => {
    if (await advanceAll(tx, planId, 'preparing', 'awaiting-audience', 'the audience was requested')) {
      const audienceDueAt = new Date(Date.now() + settings.FANFARE_AUDIENCE_WITHIN);
      await tx.update(plans).set({ audienceDueAt }).where(eq(plans.id, planId));
    }
    const plan = await planOf(tx, { planId });
    if (plan.audienceDueAt && plan.audienceDueAt <= new Date()) {
      await advanceAll(
        tx,
        planId,
        'awaiting-audience',
        'failed',
        `the audience did not arrive by ${plan.audienceDueAt.toISOString()}`,
      );
    }
    let waiting = false;
    for (const task of await lockTasksOfPlan(tx, planId)) {
      if (phaseOf(await expireIfLate(tx, task)) === 'awaiting-audience') waiting = true;
    }
    return waiting ? plan : undefined;
  });
}
