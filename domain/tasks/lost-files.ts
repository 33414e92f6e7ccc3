import { and, eq, isNotNull, sql } from 'drizzle-orm';
import { type Db, one } from '../../infra/clients/postgres.ts';
import { MissingObject } from '../../infra/clients/store.ts';
import type { Platform } from '../../infra/platform.ts';
import { batches, taskCounts } from '../../schema/db/ledger.ts';
import { type TaskRow, tasks } from '../../schema/db/tasks.ts';
import { hasEnded } from '../../schema/words.ts';
import { RowStates } from '../ledger/row-states.ts';
import { pauseItself, wakeWorkflows } from './control.ts';
import { awaitsRecorder, recordedRows } from './tally.ts';
import { lockTask } from './transitions.ts';

/** A task whose file is gone waits, paused, for it to be restored. One that has ended is closed without it. */
export async function actIfFileIsLost(platform: Platform, taskId: string, error: unknown): Promise<void> {
  if (!(error instanceof MissingObject)) return;
  await pauseItself(platform, taskId, error.message);
  const closed = await platform.db.transaction(async (tx) => {
    const task = await lockTask(tx, taskId);
    return hasEnded(task.state) && !task.closedAt && writeOff(tx, task);
  });
  if (closed) await wakeWorkflows(platform, taskId);
}

/** Counts the open rows without naming them. False while some are under way, and would be counted twice. */
async function writeOff(tx: Db, { id: taskId, tenantId, audience, inDoubt }: TaskRow): Promise<boolean> {
  const isOpen = and(eq(batches.taskId, taskId), isNotNull(batches.dueAt));
  const open = await tx.select().from(batches).where(isOpen).orderBy(batches.id).for('no key update');
  const { counted, unrecorded } = await one(
    tx
      .select({
        counted: recordedRows(taskId),
        unrecorded: awaitsRecorder(taskId),
      })
      .from(tasks)
      .where(eq(tasks.id, taskId)),
  );
  if (unrecorded || open.some(({ leaseUntil }) => leaseUntil && leaseUntil > new Date())) return false;

  const rows = new RowStates(Buffer.concat(open.map(({ states }) => states)), {});
  const left = (audience ?? 0) - counted;
  const unknown = inDoubt
    ? left
    : rows.bytes.filter((_, index) => !rows.isFinal(index) && rows.mayHaveLeft(index)).length;
  const counter = { tenantId, taskId, reason: 'file-lost' };
  await tx.insert(taskCounts).values([
    { ...counter, outcome: 'unknown', count: unknown },
    { ...counter, outcome: 'skipped', count: left - unknown },
  ]);
  await tx.update(batches).set({ dueAt: null, fence: sql`fence + 1` }).where(isOpen);
  await tx.update(tasks).set({ closedAt: new Date(), purgedAt: new Date(), stall: null }).where(eq(tasks.id, taskId));
  return true;
}
