import { vendorsQueue } from '../temporal.config.ts';
import { brief, long } from './activities.ts';

/** Run by its Schedule. Checks what each vendor reported of the last days, and stores the findings. */
export async function reconciliation(): Promise<void> {
  const { heartbeatMs } = await brief.sweepTiming();
  await long(heartbeatMs, vendorsQueue).reconcile();
}
