import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { quietUntil } from './quiet-hours.ts';

const NIGHT = { from: '21:00', to: '08:00' };

test.each([
  [NIGHT, '2027-01-15T20:59:59-05:00', undefined],
  [NIGHT, '2027-01-15T21:00:00-05:00', '2027-01-16T08:00:00-05:00'],
  [NIGHT, '2027-01-16T07:59:59-05:00', '2027-01-16T08:00:00-05:00'],
  [NIGHT, '2027-01-16T08:00:00-05:00', undefined],
  [NIGHT, '2027-03-13T22:00:00-05:00', '2027-03-14T08:00:00-04:00'],
  [{ from: '0:00', to: '02:30' }, '2027-03-14T01:00:00-05:00', '2027-03-14T03:00:00-04:00'],
  [{ from: '0:00', to: '01:30' }, '2027-11-07T01:10:00-05:00', '2027-11-07T01:30:00-05:00'],
])('in New York, %o at %s lasts until %s', (period, at, until) => {
  expect(quietUntil(period, 'America/New_York', Date.parse(at))).toBe(until && Date.parse(until));
});

test('a wait ends later than it starts, within a day or so, and when it is no longer quiet', async () => {
  const clock = fc.nat(95).map((quarter) => `${Math.floor(quarter / 4)}:${(quarter % 4) * 15}`);
  const zone = fc.constantFrom('America/New_York', 'Australia/Lord_Howe', 'Asia/Kathmandu', 'America/Santiago');
  const nearAChange = fc.constantFrom('2027-03-13', '2027-11-06', '2027-04-03', '2027-09-04', '2027-10-02');
  const property = fc.property(clock, clock, zone, nearAChange, fc.nat(2 * 86_400), (from, to, name, day, seconds) => {
    const at = Date.parse(day) + seconds * 1000;
    const until = from === to ? undefined : quietUntil({ from, to }, name, at);
    if (until === undefined) return;
    expect(until).toBeGreaterThan(at);
    expect(until - at).toBeLessThan(25 * 3_600_000);
    // The clocks may skip the whole gap between two quiet periods.
    const again = quietUntil({ from, to }, name, until);
    expect(again === undefined || again - until > 22 * 3_600_000).toBe(true);
  });
  await fc.assert(property, { seed: 2027, numRuns: 1000 });
});
