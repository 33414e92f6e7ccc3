import { shardingQueue } from '../temporal.config.ts';
import { brief, long } from './activities.ts';

/** Run by its Schedule. Deletes what has outlived its limit. */
export async function retention(): Promise<void> {
  const { heartbeatMs } = await brief.sweepTiming();
  // One of its statements can take as long as several heartbeats.
  await long(12 * heartbeatMs, shardingQueue).enforceRetention();
}
