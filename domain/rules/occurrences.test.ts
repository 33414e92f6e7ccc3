import { CronExpressionParser } from 'cron-parser';
import * as fc from 'fast-check';
import { DateTime } from 'luxon';
import { expect, test } from 'vitest';
import { checkSchedule, inZone, occurrences } from './occurrences.ts';

const next = (schedule, after, count) => occurrences(schedule, new Date(after)).take(count).toArray();
const times = (...args) => next(...args).map(({ at }) => at.toISOString().slice(0, 16));
const newYork = (cron) => ({ cron, timeZone: 'America/New_York' });

test('a time that the clocks skip is sent once, at the next valid one', () => {
  expect(times(newYork('30 2 * * *'), '2027-03-13T12:00Z', 2)).toEqual(['2027-03-14T07:00', '2027-03-15T06:30']);
  expect(times(newYork('*/30 * * * *'), '2027-03-14T06:00Z', 3)).toEqual([
    '2027-03-14T06:30',
    '2027-03-14T07:00',
    '2027-03-14T07:30',
  ]);
});

test('a time that the clocks repeat is sent once', () => {
  expect(times(newYork('30 1 * * *'), '2027-11-06T12:00Z', 2)).toEqual(['2027-11-07T05:30', '2027-11-08T06:30']);
  expect(times(newYork('30 1 * * *'), '2027-11-07T06:10Z', 1)).toEqual(['2027-11-08T06:30']);
});

test('a day of the month and a weekday mean either', () => {
  const days = times({ cron: '0 9 1 * MON', timeZone: 'UTC' }, '2027-03-23T00:00Z', 3);
  expect(days).toEqual(['2027-03-29T09:00', '2027-04-01T09:00', '2027-04-05T09:00']);
});

test('`at` is a local time in its zone', () => {
  expect(times({ at: '2027-07-05 09:00', timeZone: 'Europe/Amsterdam' }, 0, 5)).toEqual(['2027-07-05T07:00']);
  expect(times({ at: '2027-01-15 09:00', timeZone: 'America/Sao_Paulo' }, 0, 5)).toEqual(['2027-01-15T12:00']);
});

test("occurrences are distinct, and don't depend on where the search starts", async () => {
  const changes = fc.constantFrom(
    ['America/New_York', '2027-03-14T07:00Z'],
    ['America/New_York', '2027-11-07T06:00Z'],
    ['Australia/Lord_Howe', '2027-04-03T15:00Z'],
    ['America/Santiago', '2027-09-05T04:00Z'],
  );
  const crons = fc.constantFrom('*/20 * * * *', '30 2 * * *', '0 0 * * *', '45 1,2,3 * * *', '@hourly');
  const property = fc.property(
    changes,
    crons,
    fc.integer({ min: -150, max: 150 }),
    ([timeZone, change], cron, minutes) => {
      const start = Date.parse(change) + minutes * 60_000;
      const all = next({ cron, timeZone }, Date.parse(change) - 4 * 3_600_000, 30);
      expect(new Set(all.map(({ name }) => name)).size).toBe(30);
      expect(next({ cron, timeZone }, start, 3)).toEqual(all.filter(({ at }) => at > start).slice(0, 3));
    },
  );
  await fc.assert(property, { seed: 2027, numRuns: 150 });
});

test("in UTC, occurrences are those of the parser's own walk", async () => {
  const crons = fc.tuple(
    fc.constantFrom('0', '*/25', '50,5', '10-12'),
    fc.constantFrom('*', '9', '23,0', '*/7'),
    fc.constantFrom('*', '1', '29', '*/10', '28-31'),
    fc.constantFrom('*', 'feb', '*/5', 'dec,jan'),
    fc.constantFrom('*', '7', '0', 'mon-fri', '5-7', '*/2'),
  );
  const starts = fc.integer({ min: Date.UTC(2027, 0), max: Date.UTC(2029, 0) });
  const property = fc.property(crons, starts, (fields, start) => {
    const cron = fields.join(' ');
    const expected = CronExpressionParser.parse(cron, { tz: 'UTC', currentDate: start }).take(12);
    expect(next({ cron, timeZone: 'UTC' }, start, 12).map(({ at }) => at)).toEqual(expected.map((at) => at.toDate()));
  });
  await fc.assert(property, { seed: 2027, numRuns: 300 });
});

test.each(['Pacific/Chatham', 'America/Nuuk', 'America/Santiago', 'Africa/Casablanca', 'Pacific/Pago_Pago'])(
  'all year, an hour is placed at that hour in %s, or just after a jump',
  (zone) => {
    const moved = [];
    for (let wall = DateTime.utc(2027); wall.year === 2027; wall = wall.plus({ hours: 5 })) {
      const local = inZone(wall, zone).setZone(zone).setZone('UTC', { keepLocalTime: true });
      if (+local !== +wall) moved.push((local - wall) / 60_000);
    }
    expect(moved.length).toBeLessThan(2);
    expect(moved.filter((minutes) => minutes < 0 || minutes > 60)).toEqual([]);
  },
);

test.each([
  [{ cron: '0 0 9 * * *' }, 'five fields'],
  [{ cron: '0 9 L * *' }, 'five fields'],
  [{ cron: '0 9 31 2 *' }, "can't be used"],
  [{ at: '2027-02-30 09:00' }, 'not a local date'],
  [{ at: '2027-07-05T09:00Z' }, 'not a local date'],
])('%j is refused', (schedule, message) => {
  expect(() => checkSchedule({ ...schedule, timeZone: 'UTC' })).toThrow(message);
});
