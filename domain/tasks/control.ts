import { eq } from 'drizzle-orm';
import type { Db } from '../../infra/clients/postgres.ts';
import type { Platform } from '../../infra/platform.ts';
import { type TaskRow, tasks } from '../../schema/db/tasks.ts';
import { type Control, hasEnded, type TaskState } from '../../schema/words.ts';
import { taskRefs } from './refs.ts';
import { type Cause, lockTask, transition } from './transitions.ts';

/**
 * Once this has committed a pause or a stop, nothing more is claimed, with or without Temporal.
 * Returns the task as it was; one that has ended, or is as asked already, is left alone.
 */
export async function controlTask(tx: Db, taskId: string, control: Control, cause: Cause): Promise<TaskRow> {
  const task = await lockTask(tx, taskId);
  const targets: Record<Control, TaskState | null> = { pause: 'paused', resume: task.resumeState, stop: 'stopped' };
  const to = targets[control];
  if (to && to !== task.state && !hasEnded(task.state)) await transition(tx, task, to, cause);
  // It now stays paused when its rule resumes.
  else if (to === task.state && control === 'pause')
    await tx.update(tasks).set({ pausedBy: null }).where(eq(tasks.id, taskId));
  return task;
}

/** Before its task workflow starts, a task is looked after by the plan's. */
export async function wakeWorkflows({ db, temporal }: Platform, taskId: string): Promise<void> {
  for (const ref of await taskRefs(db, eq(tasks.id, taskId))) {
    await Promise.all([temporal.wake('task', ref), temporal.wake('plan', ref)]);
  }
}

/** Never fails: if the pause doesn't get through, the fault recurs and asks again. */
export async function pauseItself(platform: Platform, taskId: string, fault: string): Promise<void> {
  const cause = fault.replace(/\p{Cc}/gu, ' ').slice(0, 400);
  try {
    const before = await platform.db.transaction((tx) => controlTask(tx, taskId, 'pause', { cause, tellAuthor: true }));
    if (before.state === 'paused' || hasEnded(before.state)) return;
    platform.log.error({ task: taskId }, `A task paused itself: ${cause}`);
    await wakeWorkflows(platform, taskId);
  } catch (err) {
    platform.log.warn({ err, task: taskId }, `A task could not be paused, though ${cause}`);
  }
}
