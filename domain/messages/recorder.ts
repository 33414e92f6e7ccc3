// Turns outcome records into message details and counters. Deleting a record from the ledger's
// outbox in the same transaction is what makes a repeated one harmless.

import { and, eq, inArray, isNull } from 'drizzle-orm';
import type { PoolClient } from 'pg';
import type { KafkaRecord } from '../../infra/clients/kafka.ts';
import { dbOf, inTransaction } from '../../infra/clients/postgres.ts';
import type { Platform } from '../../infra/platform.ts';
import { tasks } from '../../schema/db/tasks.ts';
import type { OutcomeRecord } from '../../schema/kafka/records.ts';
import { detailsTopic } from '../../schema/kafka/topics.ts';
import { announceOutcomes } from '../deliveries/webhooks.ts';
import { taskRefs } from '../tasks/refs.ts';
import { accountedFor, hasAllRows } from '../tasks/tally.ts';
import { copyDetails } from './copy-details.ts';
import { countOutcomes } from './counters.ts';
import { listExhaustedRows, listUnreadableRecord } from './dead-letters.ts';

const DELETE = `
  delete from outcomes o using unnest($1::bigint[], $2::bigint[]) as r(batch_id, number)
  where o.batch_id = r.batch_id and o.number = r.number
  returning o.batch_id || '.' || o.number as name`;

export function createRecorder(platform: Platform): (records: KafkaRecord[]) => Promise<void> {
  const { pool, db, temporal } = platform;
  const daysWithPartition = new Set<string>();

  return async (received) => {
    const records = new Map<string, OutcomeRecord>();
    for (const { value } of received) {
      const record = parse(value.toString());
      if (record instanceof Error) await listUnreadableRecord(platform, detailsTopic.name, record);
      else records.set(`${record.batchId}.${record.number}`, record);
    }
    for (const day of new Set([...records.values()].map(({ at }) => at.slice(0, 10))).difference(daysWithPartition)) {
      await pool.query('select ensure_details_partition($1)', [day]);
      daysWithPartition.add(day);
    }

    const written = await inTransaction(pool, (client) => write(client, records));
    const ids = [...new Set(written.map(({ taskId }) => taskId))];
    for (const ref of await taskRefs(
      db,
      and(inArray(tasks.id, ids), isNull(tasks.closedAt), eq(tasks.direct, false), hasAllRows, accountedFor),
    )) {
      void temporal.wake('task', ref);
    }
  };
}

function parse(text: string): OutcomeRecord | Error {
  try {
    const record: OutcomeRecord = JSON.parse(text);
    const whole =
      Number.isSafeInteger(record.batchId) && Number.isSafeInteger(record.number) && Array.isArray(record.settlements);
    return whole && new Date(record.at).toISOString() === record.at ? record : new Error('it is not an outcome record');
  } catch {
    // The parser's message would quote the record, which no one tenant owns.
    return new Error('it is not JSON, or has no time');
  }
}

async function write(client: PoolClient, records: Map<string, OutcomeRecord>): Promise<OutcomeRecord[]> {
  const all = [...records.values()];
  const values = [all.map(({ batchId }) => batchId), all.map(({ number }) => number)];
  const { rows } = await client.query<{ name: string }>({ name: 'delete-outcomes', text: DELETE, values });
  const fresh = rows.map(({ name }) => records.get(name) as OutcomeRecord);
  if (fresh.length > 0) {
    await copyDetails(client, fresh);
    await listExhaustedRows(client, fresh);
    await announceOutcomes(dbOf(client), fresh);
    await countOutcomes(dbOf(client), fresh);
  }
  return fresh;
}
