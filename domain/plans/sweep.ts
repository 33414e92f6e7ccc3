import { and, isNull, lt, or } from 'drizzle-orm';
import type { Platform } from '../../infra/platform.ts';
import { plans, tasks } from '../../schema/db/tasks.ts';
import { unenactedApprovals } from '../approvals/approvals.ts';
import { taskRefs } from '../tasks/refs.ts';

/** Repeats the starts and signals that were lost between a commit and Temporal. */
export async function sweep({ db, temporal }: Platform, beat: () => void): Promise<void> {
  for (const ref of await unenactedApprovals(db)) {
    beat();
    await temporal.start('approval', ref);
    await temporal.wake('approval', ref);
  }
  // A plan that is due is started again too, in case someone terminated its workflow.
  const open = await taskRefs(db, and(isNull(tasks.closedAt), or(isNull(plans.begunAt), lt(plans.sendAt, new Date()))));
  for (const { taskId: _task, channel: _channel, ...plan } of new Map(open.map((ref) => [ref.planId, ref])).values()) {
    beat();
    await temporal.start('plan', plan);
  }
}
