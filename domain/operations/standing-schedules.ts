import { ScheduleAlreadyRunning } from '@temporalio/client';
import type { Platform } from '../../infra/platform.ts';
import { startOptions } from '../../schema/temporal/ids.ts';
import { standingSchedules, taskQueue } from '../../temporal.config.ts';

export async function ensureStandingSchedules({ temporal }: Platform): Promise<void> {
  for (const [workflowType, every] of Object.entries(standingSchedules)) {
    const start = startOptions(workflowType as keyof typeof standingSchedules, {});
    const action = { type: 'startWorkflow', workflowType, taskQueue, ...start } as const;
    await temporal
      .promptly(() =>
        temporal.client.schedule.create({
          scheduleId: start.workflowId,
          spec: { intervals: [{ every }] },
          action,
          policies: { catchupWindow: every },
        }),
      )
      .catch((error: unknown) => {
        if (!(error instanceof ScheduleAlreadyRunning)) throw error;
      });
  }
}
