import type { ShardRow } from '../../schema/kafka/records.ts';
import { addressHash } from './addresses.ts';
import { asDuplicate } from './rows.ts';

const RECENT_ROWS = 4096;

/** A stretch of the file, sorted into shards. Each shard is a range of address hashes. */
export class Part {
  readonly #shards: string[][];
  readonly #recent: (ShardRow | undefined)[] = Array(RECENT_ROWS).fill(undefined);

  constructor(shardCount: number) {
    this.#shards = Array.from({ length: shardCount }, () => []);
  }

  add(given: ShardRow): void {
    const hash = addressHash(given[1]) >>> 0;
    const row = given[3]?.skip ? given : this.#unlessRecent(given, hash % RECENT_ROWS);
    const { length } = this.#shards;
    // Rows that won't be sent can go anywhere, and are spread so that they don't crowd one shard.
    this.#shards[row[3]?.skip ? row[0] % length : Math.floor((hash / 2 ** 32) * length)]?.push(JSON.stringify(row));
  }

  /** For each shard, a row per line, as JSON. */
  slices(): Buffer[] {
    return this.#shards.map((rows) => Buffer.from(rows.join('\n')));
  }

  /** A filler such as none@example.com can be on millions of rows, which one shard couldn't hold. */
  #unlessRecent(row: ShardRow, slot: number): ShardRow {
    const earlier = this.#recent[slot];
    if (earlier?.[1] === row[1]) return asDuplicate(row, earlier[0]);
    this.#recent[slot] = row;
    return row;
  }
}
