import { type PlanRef, wakeUps } from '../schema/temporal/workflows.ts';
import { audiencesQueue } from '../temporal.config.ts';
import { brief, long } from './activities.ts';
import { wakeUpOn } from './wake-up.ts';

/** Gets the plan its file: at once for an upload, by evaluating a segment, or after a service's callback. */
export async function audience({ planId }: PlanRef): Promise<void> {
  const delivered = wakeUpOn(wakeUps.audience);
  for (;;) {
    const { next, waitMs, heartbeatMs } = await brief.advanceAudience(planId);
    if (next === 'done') return;
    if (next === 'assemble') return long(heartbeatMs, audiencesQueue).assembleAudience(planId);
    await delivered.wait(waitMs);
  }
}
