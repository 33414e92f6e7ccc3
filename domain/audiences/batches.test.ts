import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { cutBatches } from './batches.ts';
import { Part } from './part.ts';

function shardsOf(parts, count) {
  const slices = parts.map((rows) => {
    const part = new Part(count);
    for (const row of rows) part.add(row);
    return part.slices();
  });
  return Array.from({ length: count }, (_, shard) =>
    slices.flatMap((part) => String(part[shard]).split('\n').filter(Boolean)),
  );
}

test('sharding keeps every row, sends each address from its first, and never mixes zones in a batch', async () => {
  // The first two have the same hash.
  const row = fc.tuple(
    fc.constantFrom('plumless', 'buckeroo', ...'abcdefgh'),
    fc.constantFrom(undefined, 'UTC', 'Asia/Tokyo'),
  );
  const size = fc.integer({ min: 1, max: 5 });
  const property = fc.property(fc.array(fc.array(row)), size, size, (given, shardCount, batchRows) => {
    let line = 0;
    const parts = given.map((rows) =>
      rows.map(([address, zone]) => [++line, address, ['}]'], ...(zone ? [{ zone }] : [])]),
    );
    const batches = shardsOf(parts, shardCount).flatMap((rows) =>
      [...cutBatches(rows, batchRows)].map(([, content]) => JSON.parse(content)),
    );

    const rows = batches.flat().sort((a, b) => a[0] - b[0]);
    const all = parts.flat();
    expect(rows.map(([number]) => number)).toEqual(all.map(([number]) => number));
    expect(rows.filter((found) => !found[3]?.skip)).toEqual(
      all.filter((first) => first === all.find((other) => other[1] === first[1])),
    );
    for (const batch of batches) {
      expect(batch.length).toBeLessThanOrEqual(batchRows);
      expect(new Set(batch.map((found) => found[3]?.zone)).size).toBe(1);
    }
  });
  await fc.assert(property, { seed: 2027, numRuns: 300 });
});

test('an address on every row does not crowd one shard', () => {
  const rows = Array.from({ length: 1000 }, (_, line) => [line, 'none@example.com', []]);
  expect(Math.max(...shardsOf([rows], 10).map((shard) => shard.length))).toBeLessThanOrEqual(101);
});
