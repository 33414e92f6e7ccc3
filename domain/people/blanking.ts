// Blanks erased people's rows. An object is written again at its old length, so that every offset
// into it still holds.

import { and, arrayOverlaps, eq, isNull, sql } from 'drizzle-orm';
import { anyOf, type Db } from '../../infra/clients/postgres.ts';
import { MissingObject, readObject } from '../../infra/clients/store.ts';
import type { Platform } from '../../infra/platform.ts';
import { batches, messageDetails } from '../../schema/db/ledger.ts';
import { deadLetters } from '../../schema/db/operations.ts';
import { links, receipts } from '../../schema/db/receipts.ts';
import { parts } from '../../schema/db/tasks.ts';
import { addressHash } from '../audiences/addresses.ts';
import { readLines, type StoredFile } from '../audiences/files.ts';

const BLANK_DETAILS = { address: '', addressHash: 0, detail: null, providerId: null };
const blankRow = (line: number): unknown => [line, '', []];

/** Takes a JSON array of rows that start with their line. Gives nothing if none of the lines is among them. */
function blanked(json: Buffer, lines: number[], blank: (line: number) => unknown): Buffer | undefined {
  if (lines.length < 100 && !lines.some((line) => json.includes(`[${line},`))) return undefined;
  const wanted = new Set(lines);
  const rows: [number][] = JSON.parse(json.toString());
  const result = Buffer.alloc(json.length, ' ');
  result.write(JSON.stringify(rows.map((row) => (wanted.has(row[0]) ? blank(row[0]) : row))));
  if (json.at(-1) === 0x0a) result[json.length - 1] = 0x0a;
  return result;
}

export async function blankFile(
  { db, store }: Platform,
  erasureId: string,
  file: StoredFile,
  lines: number[],
): Promise<void> {
  const noteTasks = () =>
    db.execute(sql`
      insert into erased_lines
      select ${erasureId}, t.id, line from tasks t, unnest(${sql.param(lines)}::int[]) line
      where t.tenant_id = ${file.tenantId} and t.file_id = ${file.id} and t.shards is not null
      on conflict do nothing`);
  async function* pages(): AsyncGenerator<Buffer> {
    for await (const page of readLines(store, file)) yield blanked(page, lines, (line) => [line, []]) ?? page;
  }
  // Before, since the lines can't be found again once they are blank. After, for tasks that began meanwhile.
  await noteTasks();
  await store.write(file.key, pages());
  await noteTasks();
}

export async function blankTask(
  { db, store }: Platform,
  taskId: string,
  lines: number[],
  beat: () => void,
): Promise<void> {
  // A closed task has no more use for its parts.
  for (const { key } of await db.select({ key: parts.key }).from(parts).where(eq(parts.taskId, taskId)))
    await store.remove(key);
  await db.delete(links).where(and(eq(links.taskId, taskId), anyOf(links.line, lines)));
  await db.delete(deadLetters).where(and(eq(deadLetters.taskId, taskId), anyOf(deadLetters.line, lines)));

  const all = await db
    .select({ id: batches.id, key: batches.key, start: batches.start, length: batches.length })
    .from(batches)
    .where(and(eq(batches.taskId, taskId), isNull(batches.rows)));
  const inline = await db
    .select()
    .from(batches)
    .where(and(eq(batches.taskId, taskId), arrayOverlaps(batches.lines, lines)));
  for (const { id, rows } of inline) {
    await db
      .update(batches)
      .set({ rows: blanked(Buffer.from(rows as string), lines, blankRow)?.toString() })
      .where(eq(batches.id, id));
    await blankDetails(db, [id], lines);
  }
  for (const [key, some] of Map.groupBy(all, (batch) => batch.key)) {
    beat();
    const shard = await readObject(store, key).catch((error) =>
      error instanceof MissingObject ? undefined : Promise.reject(error),
    );
    const touched = some.filter(
      ({ start, length }) =>
        shard && blanked(shard.subarray(start, start + length), lines, blankRow)?.copy(shard, start),
    );
    if (!shard || touched.length === 0) continue;
    await store.write(key, shard);
    await blankDetails(
      db,
      touched.map(({ id }) => id),
      lines,
    );
  }
}

async function blankDetails(db: Db, batchIds: number[], lines: number[]): Promise<void> {
  await db
    .update(receipts)
    .set({ detail: null })
    .where(and(anyOf(receipts.batchId, batchIds), anyOf(receipts.line, lines)));
  await db
    .update(messageDetails)
    .set(BLANK_DETAILS)
    .where(and(anyOf(messageDetails.batchId, batchIds), anyOf(messageDetails.line, lines)));
}

/** For messages whose task has lost its rows. */
export async function blankMessages({ db }: Platform, tenantId: string, addresses: string[]): Promise<void> {
  await db
    .update(messageDetails)
    .set(BLANK_DETAILS)
    .where(
      and(
        eq(messageDetails.tenantId, tenantId),
        anyOf(messageDetails.addressHash, addresses.map(addressHash)),
        anyOf(messageDetails.address, addresses),
      ),
    );
  await db.delete(deadLetters).where(and(eq(deadLetters.tenantId, tenantId), anyOf(deadLetters.address, addresses)));
}
