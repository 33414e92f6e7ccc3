import { and, eq, lte, sql } from 'drizzle-orm';
import type { Db } from '../../infra/clients/postgres.ts';
import type { Platform } from '../../infra/platform.ts';
import { type TaskRow, tasks } from '../../schema/db/tasks.ts';
import { hasEnded, type TaskState } from '../../schema/words.ts';
import { awaitsApproval } from '../approvals/plans.ts';
import { unloadedShards } from '../audiences/shards.ts';
import { mayStart } from '../plans/overlap.ts';
import { followSchedule } from '../rules/schedule-pauses.ts';
import { wakeWorkflows } from './control.ts';
import { taskRefs } from './refs.ts';
import { watchForStall } from './stalls.ts';
import { accountedFor, hasAllRows } from './tally.ts';
import { followerOf, getTask, lockTask, transition } from './transitions.ts';

const WAIT_FOR_EARLIER_MS = 5000;

export interface Progress {
  state: TaskState | 'stalled';
  started: boolean;
  closed: boolean;
  unloadedShards: number[];
  /** When to look again, if nothing is signalled. */
  waitMs: number;
  heartbeatMs: number;
}

/** Makes the transitions that time and the ledger call for. */
export async function advanceTask(platform: Platform, taskId: string): Promise<Progress> {
  const { db, settings } = platform;
  const starting = and(eq(tasks.id, taskId), eq(tasks.state, 'ready'), lte(tasks.sendAt, new Date()));
  const [ref] = await taskRefs(db, starting);
  if (ref) await followSchedule(platform, ref);
  const waits = ref && ((await awaitsApproval(db, ref.planId)) || (await awaitsSource(db, taskId)));
  const starts = ref && !waits && (await mayStart(platform, ref));
  const task = await db.transaction(async (tx) => {
    let current = await lockTask(tx, taskId);
    if (!current.startedAt) current = await expireIfLate(tx, current);
    if (starts && current.state === 'ready') {
      current = await transition(tx, current, 'sending', { cause: 'its send time came' }, { startedAt: new Date() });
    }
    return expireIfLate(tx, await closeIfDone(tx, current));
  });
  const follower = (starts || task.closedAt) && (await followerOf(db, taskId));
  if (follower && !follower.closedAt) await wakeWorkflows(platform, follower.id);
  const stall = await watchForStall(platform, task);

  const comingUp = [task.sendAt, task.sendBy].map((time) => time.getTime() - Date.now()).filter((wait) => wait > 0);
  // The send time may have come since the transaction looked.
  if (task.state === 'ready' && task.sendAt <= new Date() && !waits)
    comingUp.push(ref && !starts ? WAIT_FOR_EARLIER_MS : 1);
  return {
    state: stall ? 'stalled' : task.state,
    started: task.startedAt !== null,
    closed: task.closedAt !== null,
    unloadedShards: await unloadedShards(db, task),
    waitMs: Math.min(settings.FANFARE_SWEEP_EVERY, ...comingUp),
    heartbeatMs: settings.FANFARE_LEASE,
  };
}

async function awaitsSource(db: Db, taskId: string): Promise<boolean> {
  const { sourceId } = await getTask(db, taskId);
  return sourceId !== null && !(await getTask(db, sourceId)).startedAt;
}

async function closeIfDone(tx: Db, given: TaskRow): Promise<TaskRow> {
  let task = given;
  const source =
    task.sourceId && !task.startedAt && !hasEnded(task.state) ? await getTask(tx, task.sourceId) : undefined;
  if (source?.closedAt && !source.startedAt)
    task = await transition(tx, task, 'stopped', { cause: `its ${source.channel} task is ${source.state}` });
  if (task.closedAt || !(task.startedAt || hasEnded(task.state))) return task;
  // Rows that the API is adding just now must be counted.
  if (task.direct) await tx.select().from(tasks).where(eq(tasks.id, task.id)).for('no key update');
  if ((await tx.$count(tasks, sql`${tasks.id} = ${task.id} and ${hasAllRows} and ${accountedFor}`)) === 0) return task;
  const closedAt = new Date();
  if (!hasEnded(task.state))
    return transition(
      tx,
      task,
      'completed',
      task.audience === 0 && !task.sourceId && !task.direct
        ? { cause: 'its audience is empty', tellAuthor: true }
        : {
            cause: task.inDoubt
              ? 'the database was restored, so its open rows are unknown'
              : 'every row has its outcome',
          },
      { closedAt },
    );
  await tx.update(tasks).set({ closedAt, stall: null }).where(eq(tasks.id, task.id));
  return { ...task, closedAt };
}

/** Takes a task that this transaction has locked. */
export async function expireIfLate(tx: Db, task: TaskRow): Promise<TaskRow> {
  // One in doubt sends nothing, and must live to name each of its rows unknown.
  if (hasEnded(task.state) || task.inDoubt) return task;
  const [deadline, verb] = task.startedAt
    ? [task.sendBy, 'finish']
    : [new Date(Math.min(task.startBy.getTime(), task.sendBy.getTime())), 'start'];
  if (new Date() < deadline) return task;
  return transition(tx, task, 'expired', {
    cause: `it could not ${verb} by ${deadline.toISOString()}`,
    tellAuthor: !task.pausedBy && !task.sourceId,
  });
}
