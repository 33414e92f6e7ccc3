export interface Topic {
  name: string;
  partitions: number;
  retentionMs: number;
}

export interface Lane {
  tenantId: string;
  providerId: string;
}

const HOUR_MS = 3_600_000;

/** Also the most pipeline processes that can share one lane. */
export const LANE_PARTITIONS = 6;

/** A lane's consumer group has the topic's name. The ledger feeds again what the topic loses. */
export function laneTopic({ tenantId, providerId }: Lane): Topic {
  return { name: `fanfare.bulk.${tenantId}.${providerId}`, partitions: LANE_PARTITIONS, retentionMs: HOUR_MS };
}

export const detailsTopic: Topic = { name: 'fanfare.details', partitions: 6, retentionMs: 72 * HOUR_MS };

export const RECORDER_GROUP = 'fanfare.recorder';
