// A receipt proves that a message left. So an `unknown` becomes `sent`, by an outcome record like any other.
import { and, eq, isNull, sql } from 'drizzle-orm';
import type { Db } from '../../infra/clients/postgres.ts';
import type { Platform } from '../../infra/platform.ts';
import { batches, messageDetails, outcomes } from '../../schema/db/ledger.ts';
import type { OutcomeRecord } from '../../schema/kafka/records.ts';
import { readContent } from '../audiences/shards.ts';
import type { Recorded } from '../receipts/matching.ts';
import { RowStates } from './row-states.ts';

/** Leaves a batch that has a holder, who would write over it. The caller tries again until the details say `sent`. */
export async function confirmSent({ store, tracing, log }: Platform, tx: Db, messages: Recorded[]): Promise<void> {
  for (const [batchId, some] of Map.groupBy(messages, (message) => message.batchId)) {
    const { task } = some[0] as Recorded;
    // Sending again holds this lock while it reads and writes the states.
    const { rows } = await tx.execute(sql`select where pg_try_advisory_xact_lock_shared(task_lock(${task.id}))`);
    const free = and(eq(batches.id, batchId), isNull(batches.leaseUntil));
    const [batch] =
      rows.length > 0 ? await tx.select().from(batches).where(free).for('no key update', { skipLocked: true }) : [];
    const content =
      batch && (await readContent(store, batch).catch((err) => log.warn({ err }, "A batch can't be read")));
    if (!batch || !content) continue;

    const lines = (JSON.parse(content.toString()) as [number][]).map(([line]) => line);
    const states = new RowStates(batch.states, {});
    const confirmed = new Set(some.map(({ line }) => line).filter((line) => states.confirm(lines.indexOf(line))));
    const earlier = await tx
      .selectDistinctOn([messageDetails.line])
      .from(messageDetails)
      .where(and(eq(messageDetails.batchId, batchId), sql`line = any(${sql.param([...confirmed])}::int[])`))
      .orderBy(messageDetails.line, sql`number desc`);
    let number = batch.writes;
    const { traceparent, end } = tracing.start('confirm messages', { 'fanfare.task': task.id }, task.traceparent);
    for (const was of earlier) {
      const { tenantId, taskId, versionId, attempts, line, address } = was;
      const record: OutcomeRecord = {
        ...{ tenantId, taskId, versionId, batchId, channel: task.channel, messageIdPrefix: task.messagePrefix },
        number: ++number,
        at: was.at.toISOString(),
        provider: was.provider ?? undefined,
        settlements: [
          {
            ...{ outcome: 'sent', reason: 'receipt', attempts, lines: [line], addresses: [address] },
            variant: was.variant ?? undefined,
            inExperiment: was.inExperiment ?? undefined,
            cost: was.cost ?? undefined,
            wasUnknown: was.reason ?? '',
          },
        ],
      };
      await tx.insert(outcomes).values({ batchId, number, tenantId, traceparent, record: JSON.stringify(record) });
    }
    if (earlier.length > 0)
      await tx.update(batches).set({ states: states.bytes, writes: number }).where(eq(batches.id, batchId));
    end();
  }
}
