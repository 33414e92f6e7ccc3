// What happens when a plan falls due while an earlier one of its rule still runs.
import { and, eq, inArray, isNotNull, isNull, lte, ne, sql } from 'drizzle-orm';
import type { Db } from '../../infra/clients/postgres.ts';
import type { Platform } from '../../infra/platform.ts';
import { batches } from '../../schema/db/ledger.ts';
import { plans, type TaskRow, tasks } from '../../schema/db/tasks.ts';
import type { TaskRef } from '../../schema/temporal/workflows.ts';
import { hasEnded } from '../../schema/words.ts';
import { unloadedShards } from '../audiences/shards.ts';
import { getVersion } from '../configuration/definitions.ts';
import { RowStates } from '../ledger/row-states.ts';
import { BY_HAND, ONCE } from '../rules/occurrences.ts';
import { wakeWorkflows } from '../tasks/control.ts';
import { lockTasksOfPlan, transition } from '../tasks/transitions.ts';

/** True if the task may start. The first of a market's tasks to fall due decides for its other channels. */
export async function mayStart(
  platform: Platform,
  { ruleId, planId, occurrence, market = null }: TaskRef,
): Promise<boolean> {
  // Somebody asked for these by name.
  if (occurrence === ONCE || occurrence.startsWith(BY_HAND)) return true;
  const { allowed, skipped } = await platform.db.transaction(async (tx) => {
    const own = (await lockTasksOfPlan(tx, planId)).filter((task) => task.market === market);
    const { overlap = 'skip' } = (await getVersion(tx, 'rules', (own[0] as TaskRow).versionId)).spec;
    const running =
      overlap !== 'allow' &&
      !own.some(({ startedAt }) => startedAt) &&
      (await runningTask(tx, ruleId, own[0] as TaskRow));
    const stopped = running && overlap === 'skip' ? own.filter(({ state }) => !hasEnded(state)) : [];
    const cause = `it was skipped, since the task ${running} of an earlier plan is still running`;
    for (const [at, task] of stopped.entries()) await transition(tx, task, 'stopped', { cause, tellAuthor: at === 0 });
    return { allowed: !running, skipped: stopped };
  });
  for (const { id } of skipped) await wakeWorkflows(platform, id);
  return allowed;
}

async function runningTask(tx: Db, ruleId: string, next: TaskRow): Promise<string | undefined> {
  const started = await tx
    .select({ task: tasks })
    .from(tasks)
    .innerJoin(plans, eq(plans.id, tasks.planId))
    .where(
      and(
        eq(plans.ruleId, ruleId),
        ne(plans.id, next.planId),
        sql`${tasks.market} is not distinct from ${next.market}`,
        isNull(tasks.closedAt),
        isNotNull(tasks.startedAt),
        inArray(tasks.state, ['sending', 'paused']),
      ),
    );
  for (const { task } of started)
    if (await (task.localTime ? isBehind(tx, task, next) : hasWork(tx, task))) return task.id;
  return undefined;
}

/** By local time, one plan's last zones always meet the next one's first. It counts once it lags by the time between them. */
async function isBehind(tx: Db, task: TaskRow, next: TaskRow): Promise<boolean> {
  const since = new Date(Date.now() - Math.abs(next.sendAt.getTime() - task.sendAt.getTime()));
  return (await tx.$count(batches, and(eq(batches.taskId, task.id), lte(batches.dueAt, since)))) > 0;
}

/** Rows that have never been tried, and wait for a time, wait for their local time or for quiet hours. */
async function hasWork(tx: Db, task: TaskRow): Promise<boolean> {
  const open = await tx
    .select({ states: batches.states, busy: sql<boolean>`due_at <= now() or waits @? '$.*[1] ? (@ > 0)'` })
    .from(batches)
    .where(and(eq(batches.taskId, task.id), isNotNull(batches.dueAt)));
  const wasTried = (states: Buffer): boolean => {
    const rows = new RowStates(states, {});
    return states.some((_, index) => !rows.isFinal(index) && rows.attempts(index) > 0);
  };
  return open.some(({ busy, states }) => busy || wasTried(states)) || (await unloadedShards(tx, task)).length > 0;
}
