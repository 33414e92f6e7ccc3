import type { ImportRef } from '../schema/temporal/workflows.ts';
import { choresQueue } from '../temporal.config.ts';
import { brief, long } from './activities.ts';

/** Enters a stored file's rows. After a crash it goes on from its watermark. */
export async function importing({ importId }: ImportRef): Promise<void> {
  const { heartbeatMs } = await brief.sweepTiming();
  await long(heartbeatMs, choresQueue).runImport(importId);
}
