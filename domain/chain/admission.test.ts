import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { Admission } from './admission.ts';

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

/** Offers turns that go on until the test ends them. */
function offer(count, spec = {}, slots = 16) {
  const admission = new Admission();
  admission.follow({ type: 'http', batchSize: 10, ...spec }, slots);
  const begun = [];
  const turns = Array.from({ length: count }, (_, number) =>
    admission.run(() => new Promise((end, fail) => begun.push({ number, end, fail }))),
  );
  const after = (ms) => vi.advanceTimersByTimeAsync(ms).then(() => begun.map(({ number }) => number));
  return { begun, turns, after };
}

test('a turn that ends or fails lets in the batch that has waited longest', async () => {
  const { begun, turns, after } = offer(7);
  expect(await after(0)).toEqual([0, 1, 2, 3]);
  begun[2].end();
  begun[0].fail(new Error('no lease'));
  await expect(turns[0]).rejects.toThrow('no lease');
  expect(await after(0)).toEqual([0, 1, 2, 3, 4, 5]);
});

test('turns that never end hold the others up for a moment only', async () => {
  const { after } = offer(12);
  expect(await after(500)).toHaveLength(12);
});

test('there are enough to fill every request, and no batch waits where tenants have guarantees', async () => {
  expect(await offer(30, { batchSize: 100 }, 100).after(0)).toHaveLength(24);
  expect(await offer(30, { rate: 5000 }).after(0)).toHaveLength(30);
});
