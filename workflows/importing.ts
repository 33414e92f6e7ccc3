import { continueAsNew, sleep, workflowInfo } from '@temporalio/workflow';
import type { ImportRef } from '../schema/temporal/workflows.ts';
import { choresQueue } from '../temporal.config.ts';
import { brief, long } from './activities.ts';

/** Enters a stored file's rows, after the tenant's earlier imports. After a crash it goes on from its watermark. */
export async function importing(ref: ImportRef): Promise<void> {
  while (await brief.hasEarlierImport(ref.importId)) {
    if (workflowInfo().continueAsNewSuggested) await continueAsNew<typeof importing>(ref);
    await sleep('1s');
  }
  const { heartbeatMs } = await brief.sweepTiming();
  await long(heartbeatMs, choresQueue).runImport(ref.importId);
}
