// Each change to suppressions is copied to Kafka, so that restoring Postgres can't undo an opt-out.
import { inArray } from 'drizzle-orm';
import { z } from 'zod';
import type { Platform } from '../../infra/platform.ts';
import { tenants } from '../../schema/db/access.ts';
import { suppressionEvents } from '../../schema/db/operations.ts';
import type { SuppressionRecord } from '../../schema/kafka/records.ts';
import { suppressionsTopic } from '../../schema/kafka/topics.ts';
import { channels, suppressionReasons } from '../../schema/words.ts';
import { listUnreadableRecord } from '../messages/dead-letters.ts';
import { suppress } from './suppressions.ts';

const EVENTS_AT_ONCE = 200;

const recordSchema: z.ZodType<SuppressionRecord> = z.object({
  tenant: z.string(),
  tenantId: z.guid(),
  channel: z.enum(channels),
  addresses: z.array(z.string()),
  reason: z.enum(suppressionReasons),
  brand: z.string(),
  topic: z.string(),
  lifted: z.boolean(),
  at: z.iso.datetime(),
});

/** Returns how many it published. */
export async function relaySuppressions({ db, kafka, tracing }: Platform): Promise<number> {
  const events = await db.select().from(suppressionEvents).orderBy(suppressionEvents.id).limit(EVENTS_AT_ONCE);
  if (events.length === 0) return 0;
  const { traceparent, end } = tracing.start('publish suppressions', { 'fanfare.events': events.length });
  const records = events.map(({ record }) => ({ value: record, headers: { traceparent } }));
  await kafka.publish(suppressionsTopic, records).finally(end);
  await db.delete(suppressionEvents).where(
    inArray(
      suppressionEvents.id,
      events.map(({ id }) => id),
    ),
  );
  return events.length;
}

/** Adds each suppression that wasn't lifted later, and never lifts one. A tenant that the backup lacks is made again, empty. */
export async function replaySuppressions(platform: Platform): Promise<{ added: number; tenants: string[] }> {
  const { db, kafka } = platform;
  while ((await relaySuppressions(platform)) > 0);
  const known = new Map((await db.select().from(tenants)).map(({ id, name }) => [name, id]));
  const records: SuppressionRecord[] = [];
  let unreadable = 0;
  await kafka.readAll(suppressionsTopic, ({ value }) => {
    try {
      records.push(recordSchema.parse(JSON.parse(value.toString())));
    } catch {
      unreadable++;
    }
  });
  if (unreadable > 0)
    await listUnreadableRecord(platform, suppressionsTopic.name, `${unreadable} are not suppression records`);

  const liftedAt = new Map<string, string>();
  const name = ({ tenantId, channel, reason, brand, topic }: SuppressionRecord, address: string): string =>
    [tenantId, channel, reason, brand, topic, address].join('\n');
  records.sort((a, b) => a.at.localeCompare(b.at));
  for (const record of records.filter(({ lifted }) => lifted)) {
    for (const address of record.addresses) liftedAt.set(name(record, address), record.at);
  }

  const replay = { added: 0, tenants: [] as string[] };
  for (const record of records) {
    if (record.lifted) continue;
    const standing = record.addresses.filter((address) => (liftedAt.get(name(record, address)) ?? '') <= record.at);
    if (!known.has(record.tenant)) {
      await db.insert(tenants).values({ id: record.tenantId, name: record.tenant });
      known.set(record.tenant, record.tenantId);
      replay.tenants.push(record.tenant);
    }
    replay.added += await suppress(db, { ...record, tenantId: known.get(record.tenant) as string }, standing, record);
  }
  return replay;
}
