import { expect, test } from 'vitest';
import { KeySet } from './key-set.ts';

test('it holds what was added and nothing else, as it grows', () => {
  const set = new KeySet();
  const numbers = Array.from({ length: 200_000 }, (_, at) => `+4915${String(at).padStart(9, '0')}`);
  expect(numbers.filter((number, at) => at % 2 === 0 && !set.add(number))).toEqual([]);
  expect(numbers.filter((number, at) => set.has(number) !== (at % 2 === 0))).toEqual([]);
  expect(set.add(numbers[0])).toBe(false);
});
