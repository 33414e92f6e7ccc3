// An event is queued in the transaction that it tells of. Triggers do that for tasks and suppressions.
import { sql } from 'drizzle-orm';
import type { Db } from '../../infra/clients/postgres.ts';
import type { OutcomeRecord } from '../../schema/kafka/records.ts';
import { messageId } from '../messages/ids.ts';
import { fromMillionths } from '../money/amounts.ts';

type Listed = 'outcomes' | 'receipts';

/** About 20 KB, as Standard Webhooks advises. */
const PER_DELIVERY = 100;

/** The ids of the tenants that have a webhook for the event. */
export async function subscribers(db: Db, event: Listed): Promise<Set<string>> {
  const { rows } = await db.execute<{ tenant: string }>(sql`select tenant from subscriptions where events ? ${event}`);
  return new Set(rows.map(({ tenant }) => tenant));
}

export async function announce(
  tx: Db,
  tenantId: string,
  event: Listed,
  head: object,
  entries: object[],
): Promise<void> {
  const bodies = [];
  for (let at = 0; at < entries.length; at += PER_DELIVERY)
    bodies.push(JSON.stringify({ ...head, [event]: entries.slice(at, at + PER_DELIVERY) }));
  await tx.execute(
    sql`select announce(${tenantId}, ${event}, data::json) from unnest(${sql.param(bodies)}::text[]) data`,
  );
}

export async function announceOutcomes(tx: Db, records: OutcomeRecord[]): Promise<void> {
  const listening = await subscribers(tx, 'outcomes');
  const wanted = records.filter(({ tenantId }) => listening.has(tenantId));
  for (const [task, some] of Map.groupBy(wanted, ({ taskId }) => taskId)) {
    const { tenantId, channel } = some[0] as OutcomeRecord;
    const outcomes = some.flatMap(({ messageIdPrefix, at, settlements }) =>
      settlements.flatMap(({ outcome, reason, detail, variant, cost, lines, addresses, providerIds }) =>
        lines.map((line, index) => ({
          ...{ id: messageId(messageIdPrefix, line), address: addresses[index], outcome, reason, detail, variant, at },
          providerId: providerIds?.[index],
          cost: cost && fromMillionths(cost),
        })),
      ),
    );
    await announce(tx, tenantId, 'outcomes', { task, channel }, outcomes);
  }
}
