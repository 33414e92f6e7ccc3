// Every change of a task's state reads it under its lock, compares, and goes through `transition`.
import { eq, sql } from 'drizzle-orm';
import { type Db, one } from '../../infra/clients/postgres.ts';
import { plans, type TaskRow, tasks, taskTransitions } from '../../schema/db/tasks.ts';
import { hasEnded, type TaskState } from '../../schema/words.ts';
import { tellAuthor } from '../notices/notices.ts';

export const SYSTEM = 'fanfare';

export interface Cause {
  cause: string;
  actor?: string;
  /** For what the rule's author didn't expect. */
  tellAuthor?: boolean;
}

export function getTask(db: Db, id: string): Promise<TaskRow> {
  return one(db.select().from(tasks).where(eq(tasks.id, id)));
}

/** The task that this one's rows fall back to. */
export async function followerOf(db: Db, id: string): Promise<TaskRow | undefined> {
  return (await db.select().from(tasks).where(eq(tasks.sourceId, id)))[0];
}

export function planOf(db: Db, { planId }: { planId: string }): Promise<typeof plans.$inferSelect> {
  return one(db.select().from(plans).where(eq(plans.id, planId)));
}

/** Claims take the same lock shared, so none can commit after a pause or a stop has. */
export async function lockTask(tx: Db, id: string): Promise<TaskRow> {
  await tx.execute(sql`select pg_advisory_xact_lock(task_lock(${id}))`);
  return getTask(tx, id);
}

export async function lockTasksOfPlan(tx: Db, planId: string): Promise<TaskRow[]> {
  await tx.execute(sql`
    select pg_advisory_xact_lock(task_lock(id)) from (select id from tasks where plan_id = ${planId} order by id) ordered`);
  return tx.select().from(tasks).where(eq(tasks.planId, planId));
}

/** How far a task has come, whether or not it is paused. */
export function phaseOf(task: TaskRow): TaskState {
  return task.resumeState ?? task.state;
}

/** Takes a task that this transaction has locked. A paused one stays paused unless it resumes or ends. */
export async function transition(
  tx: Db,
  task: TaskRow,
  to: TaskState,
  { cause, actor = SYSTEM, tellAuthor: tell }: Cause,
  also: Partial<TaskRow> = {},
): Promise<TaskRow> {
  const update = (change: Partial<TaskRow>): Promise<TaskRow> =>
    one(
      tx
        .update(tasks)
        .set({ ...change, ...also })
        .where(eq(tasks.id, task.id))
        .returning(),
    );
  if (task.state === 'paused' && to !== task.resumeState && !hasEnded(to)) return update({ resumeState: to });

  await tx.insert(taskTransitions).values({ tenantId: task.tenantId, taskId: task.id, state: to, cause, actor });
  const changed = await update({
    state: to,
    cause,
    changedAt: new Date(),
    progressAt: null,
    earlierAt: null,
    stall: null,
    resumeState: to === 'paused' ? task.state : null,
    // A task that an edit replaces keeps it, for the task that takes its place.
    pausedBy: hasEnded(to) ? task.pausedBy : null,
    // Without an audience there are no rows to account for.
    closedAt: hasEnded(to) && task.audience === null ? new Date() : null,
  });
  if (tell) await tellAuthor(tx, changed);
  return changed;
}

/** Moves those of a plan's tasks that are in one phase to the next. True if there were any. */
export async function advanceAll(
  tx: Db,
  planId: string,
  from: TaskState,
  to: TaskState,
  cause: string,
): Promise<boolean> {
  const movable = (await lockTasksOfPlan(tx, planId)).filter((task) => phaseOf(task) === from);
  for (const task of movable) await transition(tx, task, to, { cause, tellAuthor: to === 'failed' });
  return movable.length > 0;
}
