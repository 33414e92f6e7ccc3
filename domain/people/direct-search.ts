// Direct messages are in no file, so their rows are looked for in the ledger.

import { and, eq, isNotNull, or, sql } from 'drizzle-orm';
import type { Platform } from '../../infra/platform.ts';
import { batches } from '../../schema/db/ledger.ts';
import { erasedLines, type Person } from '../../schema/db/people.ts';
import { type TaskRow, tasks } from '../../schema/db/tasks.ts';
import type { ShardRow } from '../../schema/kafka/records.ts';
import { addressesAnywhere } from '../audiences/addresses.ts';
import { cancelling } from '../direct/status.ts';
import { spreadErasure } from './erasures.ts';

export interface DirectRow {
  task: TaskRow;
  batchId: number;
  row: ShardRow;
}

export async function* searchDirect(
  { db, spare }: Platform,
  tenantId: string,
  { ids, addresses }: Person,
): AsyncGenerator<DirectRow> {
  const traces = [...ids, ...addresses].map((text) => sql`strpos(${batches.rows}, ${JSON.stringify(text)}) > 0`);
  const hasEmail = addresses.some((address) => address.includes('@'));
  // People share a phone, and another id or email address tells them apart.
  const isTheirs = ([id = '', email = '', phone = '']: string[]): boolean =>
    ids.includes(id) ||
    addresses.includes(email) ||
    (addresses.includes(phone) && !(id && ids.length > 0) && !(email && hasEmail));

  for (const task of await db
    .select()
    .from(tasks)
    .where(and(eq(tasks.tenantId, tenantId), eq(tasks.direct, true), isNotNull(tasks.shards)))
    .orderBy(isNotNull(tasks.sourceId))) {
    for (const batch of await spare.db
      .select()
      .from(batches)
      .where(and(eq(batches.taskId, task.id), or(...traces)))) {
      for (const row of JSON.parse(batch.rows as string) as ShardRow[])
        if (isTheirs(row[2])) yield { task, batchId: batch.id, row };
    }
  }
}

/** Cancels what waits or may be tried again, since a transactional message would pass their opt-out. The rows are blanked when their tasks have closed. */
export async function eraseDirect(
  platform: Platform,
  erasureId: string,
  tenantId: string,
  person: Person,
): Promise<void> {
  const { db } = platform;
  for await (const {
    task,
    batchId,
    row: [line, , [id = '', email = '', phone = '']],
  } of searchDirect(platform, tenantId, person)) {
    await db
      .update(batches)
      .set(cancelling([line]))
      .where(and(eq(batches.id, batchId), isNotNull(batches.dueAt)));
    await db.transaction((tx) =>
      spreadErasure(tx, tenantId, { ids: id ? [id] : [], addresses: addressesAnywhere([email, phone]) }),
    );
    const ofPlan = await db.select({ taskId: tasks.id }).from(tasks).where(eq(tasks.planId, task.planId));
    await db
      .insert(erasedLines)
      .values(ofPlan.map(({ taskId }) => ({ erasureId, taskId, line })))
      .onConflictDoNothing();
  }
}
