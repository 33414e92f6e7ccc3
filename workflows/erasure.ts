import type { ErasureRef } from '../schema/temporal/workflows.ts';
import { choresQueue } from '../temporal.config.ts';
import { brief, long } from './activities.ts';

/** Blanks the rows of a tenant's erased people. The sweep starts it again for those that a running task still holds. */
export async function erasure({ tenantId }: ErasureRef): Promise<void> {
  const { heartbeatMs } = await brief.sweepTiming();
  await long(heartbeatMs, choresQueue).advanceErasures(tenantId);
}
