import { crc32 } from 'node:zlib';
import { z } from 'zod';
import type { KafkaRecord } from '../../infra/clients/kafka.ts';
import type { BatchHeaders, ShardRow } from '../../schema/kafka/records.ts';
import { check } from '../../schema/operations/refusal.ts';

export interface Batch {
  headers: BatchHeaders;
  rows: ShardRow[];
}

const headerSchema = z.object({
  batch: z.string().regex(/^\d{1,15}$/),
  place: z.string(),
  task: z.guid(),
  tenant: z.guid(),
  traceparent: z.string(),
  checksum: z.string(),
});

/** kafkajs doesn't verify Kafka's own checksum, and a damaged address would reach a stranger. */
export function batchRecord(headers: BatchHeaders, value: Buffer): KafkaRecord {
  return { value, headers: { ...headers, checksum: String(crc32(value)) } };
}

export function readBatch({ value, headers: given }: KafkaRecord): Batch | Error {
  try {
    const { checksum, ...headers } = check(headerSchema, given, 'headers');
    if (checksum !== String(crc32(value))) return new Error("its rows don't match their checksum");
    return { headers, rows: JSON.parse(value.toString()) };
  } catch (error) {
    return error as Error;
  }
}
