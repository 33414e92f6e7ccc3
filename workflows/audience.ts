import { type PlanRef, wakeUps } from '../schema/temporal/workflows.ts';
import { brief } from './activities.ts';
import { wakeUpOn } from './wake-up.ts';

/** Asks for the plan's audience, and waits for the callback that delivers it. */
export async function audience(ref: PlanRef): Promise<void> {
  const delivered = wakeUpOn(wakeUps.audience);
  let waitMs = await brief.requestAudience(ref);
  while (waitMs > 0) {
    await delivered.wait(waitMs);
    waitMs = await brief.awaitAudience(ref.planId);
  }
}
