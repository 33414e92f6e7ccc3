import { ActivityCancellationType, proxyActivities } from '@temporalio/workflow';
import type { Activities } from '../activities/index.ts';
import { briefActivity, longActivity } from '../temporal.config.ts';

export const brief = proxyActivities<Activities>(briefActivity);

export function long(heartbeatMs: number, taskQueue?: string): Activities {
  return proxyActivities<Activities>({
    ...longActivity,
    taskQueue,
    heartbeatTimeout: heartbeatMs,
    cancellationType: ActivityCancellationType.TRY_CANCEL,
  });
}
