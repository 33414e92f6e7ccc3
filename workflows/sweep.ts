import { continueAsNew, sleep, workflowInfo } from '@temporalio/workflow';
import type { Workflows } from '../schema/temporal/workflows.ts';
import { brief, long } from './activities.ts';

/** Stands for ever, and picks up what was committed without its workflow hearing of it. */
export async function sweep(ref: Workflows['sweep']): Promise<void> {
  while (!workflowInfo().continueAsNewSuggested) {
    const { everyMs, heartbeatMs } = await brief.sweepTiming();
    await long(heartbeatMs).sweep();
    await sleep(everyMs);
  }
  await continueAsNew<typeof sweep>(ref);
}
