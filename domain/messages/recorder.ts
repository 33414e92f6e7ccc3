// Turns outcome records into message details and counters. Deleting a record from the ledger's
// outbox in the same transaction is what makes a repeated one harmless.
import { finished } from 'node:stream/promises';
import { and, inArray, isNull } from 'drizzle-orm';
import type { PoolClient } from 'pg';
import { from as copyFrom } from 'pg-copy-streams';
import type { KafkaRecord } from '../../infra/clients/kafka.ts';
import { inTransaction } from '../../infra/clients/postgres.ts';
import type { Platform } from '../../infra/platform.ts';
import { tasks } from '../../schema/db/tasks.ts';
import type { OutcomeRecord } from '../../schema/kafka/records.ts';
import { addressHash } from '../audiences/addresses.ts';
import { accountedFor } from '../tasks/progress.ts';
import { taskRefs } from '../tasks/refs.ts';

const DELETE = `
  delete from outcomes o using unnest($1::bigint[], $2::int[]) as r(batch_id, number)
  where o.batch_id = r.batch_id and o.number = r.number
  returning o.batch_id || '.' || o.number as name`;

const COPY = `copy message_details (at, batch_id, tenant_id, task_id, template_version_id, number,
  line, address_hash, attempts, address, outcome, reason, detail, provider_id) from stdin`;

// In a fixed order, so that two recorders can't deadlock.
const COUNT = `
  insert into task_counts
  select * from jsonb_populate_recordset(null::task_counts, $1) order by task_id, outcome, reason
  on conflict (task_id, outcome, reason) do update set count = task_counts.count + excluded.count`;

export function createRecorder(platform: Platform): (records: KafkaRecord[]) => Promise<void> {
  const { pool, db, temporal, log } = platform;
  const daysWithPartition = new Set<string>();

  return async (received) => {
    const records = new Map<string, OutcomeRecord>();
    for (const { value } of received) {
      const record = parse(value.toString());
      if (record) records.set(`${record.batchId}.${record.number}`, record);
      else log.warn('A record of the details topic is not an outcome record, and was passed over');
    }
    for (const day of new Set([...records.values()].map(({ at }) => at.slice(0, 10))).difference(daysWithPartition)) {
      await pool.query('select ensure_details_partition($1)', [day]);
      daysWithPartition.add(day);
    }

    const written = await inTransaction(pool, (client) => write(client, records));
    const ids = [...new Set(written.map(({ taskId }) => taskId))];
    for (const ref of await taskRefs(db, and(inArray(tasks.id, ids), isNull(tasks.closedAt), accountedFor))) {
      void temporal.wake('task', ref);
    }
  };
}

function parse(text: string): OutcomeRecord | undefined {
  try {
    const record: OutcomeRecord = JSON.parse(text);
    const whole = Number.isInteger(record.batchId) && Number.isInteger(record.number) && Array.isArray(record.messages);
    return whole && new Date(record.at).toISOString() === record.at ? record : undefined;
  } catch {
    return undefined;
  }
}

async function write(client: PoolClient, records: Map<string, OutcomeRecord>): Promise<OutcomeRecord[]> {
  const all = [...records.values()];
  const values = [all.map(({ batchId }) => batchId), all.map(({ number }) => number)];
  const { rows } = await client.query<{ name: string }>({ name: 'delete-outcomes', text: DELETE, values });
  const fresh = rows.map(({ name }) => records.get(name) as OutcomeRecord);
  if (fresh.length > 0) {
    await finished(client.query(copyFrom(COPY)).end(fresh.map(toCopyText).join('')));
    await client.query({ name: 'count-outcomes', text: COUNT, values: [JSON.stringify(countOutcomes(fresh))] });
  }
  return fresh;
}

const COPY_ESCAPES: Record<string, string> = { '\\': '\\\\', '\t': '\\t', '\n': '\\n', '\r': '\\r', '\0': '' };

function field(text?: string): string {
  return text === undefined ? '\\N' : text.replace(/[\\\t\n\r\0]/g, (character) => COPY_ESCAPES[character] as string);
}

function toCopyText({ at, batchId, tenantId, taskId, templateVersionId, number, messages }: OutcomeRecord): string {
  const shared = [at, batchId, tenantId, taskId, templateVersionId, number].join('\t');
  let text = '';
  for (const { line, address, attempts, outcome, reason, detail, providerId } of messages) {
    text += `${shared}\t${line}\t${addressHash(address)}\t${attempts}\t${field(address)}\t${outcome}\t${field(reason)}\t${field(detail)}\t${field(providerId)}\n`;
  }
  return text;
}

function countOutcomes(records: OutcomeRecord[]): object[] {
  const counters = new Map<
    string,
    { tenant_id: string; task_id: string; outcome: string; reason: string; count: number }
  >();
  for (const { tenantId, taskId, messages } of records) {
    for (const [, alike] of Map.groupBy(messages, ({ outcome, reason }) =>
      reason ? `${outcome} ${reason}` : outcome,
    )) {
      const { outcome, reason = '' } = alike[0] as OutcomeRecord['messages'][number];
      const key = `${taskId} ${outcome} ${reason}`;
      const count = (counters.get(key)?.count ?? 0) + alike.length;
      counters.set(key, { tenant_id: tenantId, task_id: taskId, outcome, reason, count });
    }
  }
  return [...counters.values()];
}
