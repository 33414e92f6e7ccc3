// Rows stay JSON text here: parsing and printing them all again would double the cost of sharding.
import type { ShardRow } from '../../schema/kafka/records.ts';
import { addressHash } from './addresses.ts';
import { asDuplicate } from './rows.ts';

/** In characters. Far below what Kafka takes, and it bounds the memory of a lane's batches. */
const MAX_BATCH_LENGTH = 512 << 10;
/** Leaves 32 bits of a number for a hash. */
const ROW_SPAN = 2 ** 21;

/**
 * Takes a shard's rows in the file's order, marks duplicates, and cuts batches that each have one
 * market and zone. A batch holds neighbouring address hashes, so its cap counters share a few
 * Redis keys and its details a few index pages. Within it, rows keep the file's order.
 */
export function* cutBatches(rows: string[], size: number): Generator<[lines: number[], content: Buffer]> {
  const groups = new Map<string, number[]>();
  for (const index of markDuplicates(rows)) {
    const row = rows[index] as string;
    const { market = '', zone = '' } = (hasFacts(row) && parse(row)[3]) || {};
    const name = market || zone ? `${market}\n${zone}` : '';
    const group = groups.get(name);
    if (group) group.push(index);
    else groups.set(name, [index]);
  }

  for (const group of groups.values()) {
    for (let start = 0, end = 0; start < group.length; start = end) {
      for (let length = 0; end < group.length && end - start < size && length < MAX_BATCH_LENGTH; end++) {
        length += (rows[group[end] as number] as string).length;
      }
      const batch = Array.from(Uint32Array.from(group.slice(start, end)).sort(), (index) => rows[index] as string);
      yield [batch.map(lineOf), Buffer.from(`[${batch.join(',')}]`)];
    }
  }
}

/** Rewrites each row whose address an earlier row has. Returns the rows' indexes in order of hash. */
function markDuplicates(rows: string[]): Uint32Array {
  if (rows.length > ROW_SPAN) throw new Error(`A shard of ${rows.length} rows is too large to sort.`);
  const order = new Uint32Array(rows.length);
  const keys = new Float64Array(rows.length);
  for (let index = 0; index < rows.length; index++) {
    keys[index] = (addressHash(addressOf(rows[index] as string)) >>> 0) * ROW_SPAN + index;
  }
  keys.sort();

  const hashAt = (at: number): number => Math.floor((keys[at] ?? -1) / ROW_SPAN);
  const firstLines = new Map<string, number>();
  for (let at = 0; at < keys.length; at++) {
    const index = (keys[at] as number) - hashAt(at) * ROW_SPAN;
    order[at] = index;
    if (hashAt(at) !== hashAt(at - 1) && hashAt(at) !== hashAt(at + 1)) continue;

    const row = parse(rows[index] as string);
    const [line, address, , facts] = row;
    if (facts?.skip) continue;
    const first = firstLines.get(address);
    if (first === undefined) firstLines.set(address, line);
    else rows[index] = JSON.stringify(asDuplicate(row, first));
  }
  return order;
}

/** It is only hashed, so for a contact's id that has a quote, its start will do. */
function addressOf(row: string): string {
  const start = row.indexOf('"') + 1;
  return row.slice(start, row.indexOf('"', start));
}

function hasFacts(row: string): boolean {
  return row.endsWith('}]');
}

function parse(row: string): ShardRow {
  return JSON.parse(row);
}

function lineOf(row: string): number {
  let line = 0;
  for (let at = 1; row[at] !== ','; at++) line = line * 10 + row.charCodeAt(at) - 48;
  return line;
}
