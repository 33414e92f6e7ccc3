import { expect, test } from 'vitest';
import { differenceOf, rateOf } from './intervals.ts';

// The worked examples of Newcombe's two papers in Statistics in Medicine 17 (1998).
test('intervals agree with the published ones', () => {
  expect(rateOf({ count: 81, size: 263 })).toEqual({ percent: 30.8, low: 25.53, high: 36.62 });
  expect(rateOf({ count: 0, size: 20 })).toEqual({ percent: 0, low: 0, high: 16.11 });
  expect(differenceOf({ count: 56, size: 70 }, { count: 48, size: 80 })).toEqual({
    percent: 20,
    low: 5.24,
    high: 33.39,
  });
});
