import { expect, test } from 'vitest';
import { findFaults } from './checks.ts';

const counts = { sent: 10_000, unknown: 100, 'vendor-delivered': 9800, 'vendor-opened': 3000, 'vendor-clicked': 400 };
const summary = { sent: 10_050, delivered: 9810, opened: 3000, clicked: 400, billed: 10_100, cost: 101 };

function kindsOf({ counts: changed, summary: said, ...rest }) {
  const count = (step) => ({ ...counts, ...changed })[step] ?? 0;
  const sound = { isRipe: true, cost: 101, unanswered: 200, strays: 10, sentinels: { claimed: 100, lost: 0 } };
  return findFaults({ ...sound, count, countInBulk: count, summary: { ...summary, ...said }, ...rest }).map(
    ({ kind }) => kind,
  );
}

test.each([
  [{}, []],
  [{ summary: { delivered: 9990 } }, ['summary-differs']],
  [{ summary: { delivered: 9990 }, unanswered: 5000, isRipe: false }, []],
  [{ strays: 100 }, []],
  [{ strays: 200 }, ['ledger-differs']],
  [{ counts: { 'vendor-delivered': 0, 'vendor-opened': 0 } }, []],
  [{ summary: { sent: 10_500 } }, ['ledger-differs']],
  [{ summary: { cost: 105 } }, ['overbilled']],
  [{ summary: { opened: 9900 }, counts: { 'vendor-opened': 9900 } }, ['impossible-funnel', 'implausible-rate']],
  [{ summary: { delivered: 10_300 }, isRipe: false }, ['impossible-funnel']],
  [{ summary: { clicked: 7000 }, counts: { 'vendor-clicked': 7000 } }, ['implausible-rate']],
  [{ unanswered: 300 }, ['receipts-missing']],
])('%j gives %j', (change, kinds) => {
  expect(kindsOf(change)).toEqual(kinds);
});
