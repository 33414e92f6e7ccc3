import { and, desc, eq, isNull, or } from 'drizzle-orm';
import type { PoolClient } from 'pg';
import { type Platform, rootCause } from '../../infra/platform.ts';
import { deadLetters } from '../../schema/db/operations.ts';
import type { OutcomeRecord } from '../../schema/kafka/records.ts';
import type { CheckedInput, Output } from '../../schema/operations/index.ts';
import type { Call } from '../access/call.ts';

export const OUT_OF_ATTEMPTS = 'out-of-attempts';

/** In the recorder's transaction. */
export async function listExhaustedRows(client: PoolClient, records: OutcomeRecord[]): Promise<void> {
  const letters = records.flatMap(({ tenantId, taskId, settlements }) =>
    settlements
      .filter(({ outcome, reason }) => outcome === 'failed' && reason === OUT_OF_ATTEMPTS)
      .flatMap(({ lines, addresses, attempts, detail = '' }) => {
        const cause = `after ${attempts} attempts: ${detail.replaceAll('\0', '').toWellFormed()}`;
        return lines.map((line, index) => ({
          tenant_id: tenantId,
          task_id: taskId,
          line,
          address: addresses[index],
          cause,
        }));
      }),
  );
  if (letters.length === 0) return;
  const columns = 'tenant_id, task_id, line, address, cause';
  const insert = `insert into dead_letters (${columns}) select ${columns} from jsonb_populate_recordset(null::dead_letters, $1)`;
  await client.query(insert, [JSON.stringify(letters)]);
}

/** The record itself is passed over. If it stood for real work, the ledger publishes that again. */
export async function listUnreadableRecord(
  { db }: Platform,
  topic: string,
  error: unknown,
  tenantId?: string,
): Promise<void> {
  const cause = `the record can't be read: ${rootCause(error)
    .message.replace(/\p{Cc}/gu, ' ')
    .slice(0, 200)
    .toWellFormed()}`;
  await db.insert(deadLetters).values({ tenantId, topic, cause });
}

export async function listDeadLetters(
  { reports, member }: Call,
  { task, limit, offset }: CheckedInput<'deadLetters.list'>,
): Promise<Output<'deadLetters.list'>> {
  const visible = or(
    eq(deadLetters.tenantId, member.tenantId),
    member.operator ? isNull(deadLetters.tenantId) : undefined,
  );
  const found = await reports
    .select()
    .from(deadLetters)
    .where(and(visible, task ? eq(deadLetters.taskId, task) : undefined))
    .orderBy(desc(deadLetters.id))
    .limit(limit)
    .offset(offset);
  return found.map((letter) => ({ ...letter, task: letter.taskId, at: letter.at.toISOString() }));
}
