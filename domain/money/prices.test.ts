import { expect, test } from 'vitest';
import { limitsAt } from './budgets.ts';
import { checkPrices, priceListOf } from './prices.ts';

const provider = { channel: 'sms', price: 0.5 };

test.each([
  ['+31612345678', 0.08],
  ['+31970123456', 0.3],
  ['+12125550123', 0.007],
  ['+14165550123', 0.009],
  ['+18765550123', 0.2],
  ['+447400123456', 0.04],
  ['+447624123456', 0.5],
  ['+4915112345678', 0.5],
])('%s costs %d', (address, price) => {
  const prices = { nl: 0.08, '+3197': 0.3, US: 0.007, JM: 0.2, 1: 0.009, GB: 0.04 };
  expect(priceListOf({ ...provider, prices })(address)).toBe(Math.round(price * 1e6));
});

test.each([
  [{ prices: { UK: 1 } }, 'UK is neither a country'],
  [{ prices: { 44: 1, '+44': 2 } }, 'twice'],
  [{ prices: { GB: 1 }, price: undefined }, 'needs a price'],
  [{ prices: { GB: 1 }, channel: 'email' }, 'only price'],
  [{ contractFrom: '2027-02-01', contractUntil: '2027-01-31' }, 'before contractFrom'],
])('%o is refused', (fields, cause) => {
  expect(() => checkPrices({ ...provider, ...fields })).toThrow(cause);
});

test("a budget's day and month follow its zone, also when the clocks change", () => {
  const budget = { name: 'b', daily: 0.1, monthly: 3, timeZone: 'America/New_York' };
  const limits = limitsAt([budget], Date.parse('2027-03-15T03:00Z'));
  expect(limits.map(({ since, until, amount }) => [since.toISOString(), until.toISOString(), amount])).toEqual([
    ['2027-03-14T05:00:00.000Z', '2027-03-15T04:00:00.000Z', 100_000],
    ['2027-03-01T05:00:00.000Z', '2027-04-01T04:00:00.000Z', 3_000_000],
  ]);
});
