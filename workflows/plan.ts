import { executeChild, ParentClosePolicy, startChild } from '@temporalio/workflow';
import { startOptions } from '../schema/temporal/ids.ts';
import { type PlanRef, wakeUps } from '../schema/temporal/workflows.ts';
import { shardingQueue } from '../temporal.config.ts';
import { brief, long } from './activities.ts';
import { approval } from './approval.ts';
import { audience } from './audience.ts';
import { unlessRunning } from './children.ts';
import { task } from './task.ts';
import { wakeUpOn } from './wake-up.ts';

/** One occurrence of a rule. Each step finds out what is done already, so it can be started again. */
export async function plan(ref: PlanRef): Promise<void> {
  const changed = wakeUpOn(wakeUps.plan);
  let preparation = await brief.preparePlan(ref.planId);
  while (preparation.waitMs > 0) {
    await changed.wait(preparation.waitMs);
    preparation = await brief.preparePlan(ref.planId);
  }
  const { tasks, heartbeatMs } = preparation;
  if (tasks.length === 0) return;

  await executeChild(audience, startOptions('audience', ref));
  // Sharding goes on meanwhile. It is the tasks that wait for the decision.
  const asked = await long(heartbeatMs).reviewPlan(ref.planId);
  if (asked)
    await startChild(approval, {
      ...startOptions('approval', asked),
      parentClosePolicy: ParentClosePolicy.ABANDON,
    }).catch(unlessRunning);
  await Promise.all(
    tasks.map(async (own) => {
      await long(heartbeatMs, shardingQueue).shardAudience(own.taskId);
      const options = startOptions('task', { ...ref, ...own });
      await executeChild(task, { ...options, parentClosePolicy: ParentClosePolicy.ABANDON }).catch(unlessRunning);
    }),
  );
}
