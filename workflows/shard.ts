import type { ShardRef } from '../schema/temporal/workflows.ts';
import { shardingQueue } from '../temporal.config.ts';
import { long } from './activities.ts';

/** Enters one shard's rows in the ledger and ends. Rows that wait do so there, and hold no workflow. */
export async function shard({ taskId, shard, heartbeatMs }: ShardRef): Promise<void> {
  await long(heartbeatMs, shardingQueue).loadShard(taskId, shard);
}
