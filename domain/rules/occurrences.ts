// Cron is walked on a clock that has no zone, and each time is then placed in the zone. Walking
// in the zone itself gives answers that depend on where the walk starts.
import { type CronExpression, CronExpressionParser } from 'cron-parser';
import { LRUCache } from 'lru-cache';
import { DateTime, FixedOffsetZone } from 'luxon';
import { DAY_MS } from '../../schema/duration.ts';
import type { Schedule } from '../../schema/operations/kinds.ts';
import { Refusal } from '../../schema/operations/refusal.ts';
import { checkZone } from '../policy/zones.ts';

const LOCAL_TIME = "yyyy-MM-dd'T'HH:mm";
const AT = /^\d{4}-\d\d-\d\d[ T]\d\d:\d\d(:\d\d)?$/;
const CRON_FIELD = /^([\d*,/-]|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|sun|mon|tue|wed|thu|fri|sat)+$/i;
/** The 29th of February can be eight years away. */
const MAX_GAP_MS = 9 * 366 * DAY_MS;
const CRON_ALIAS = /^@(yearly|annually|monthly|weekly|daily|hourly)$/;

/** The name of a `now` or `at` rule's occurrence, and the start of that of a plan run by hand. */
export const ONCE = 'once';
export const BY_HAND = 'run-';

export interface Occurrence {
  /** What makes a plan unique within its rule. */
  name: string;
  at: Date;
}

export function checkSchedule(schedule: Schedule): void {
  if (schedule === 'now') return;
  checkZone(schedule.timeZone);
  if ('at' in schedule) {
    if (AT.test(schedule.at) && wallClock(schedule.at).isValid) return;
    throw new Refusal('invalid', `at: ${schedule.at} is not a local date and time such as 2027-07-05 09:00.`);
  }
  const fields = schedule.cron.trim().split(/\s+/);
  try {
    if (!CRON_ALIAS.test(schedule.cron) && !(fields.length === 5 && fields.every((field) => CRON_FIELD.test(field)))) {
      throw new Error('it must have five fields: minute, hour, day of month, month and weekday');
    }
    parseCron(schedule.cron).next();
  } catch (error) {
    throw new Refusal('invalid', `cron: ${schedule.cron} can't be used: ${(error as Error).message}`);
  }
}

/** A `now` or `at` schedule has one occurrence, whenever it is; cron has those after `after`, in order. */
export function* occurrences(schedule: Schedule, after: Date): Generator<Occurrence> {
  if (schedule === 'now') return yield { name: ONCE, at: after };
  const { timeZone } = schedule;
  if ('at' in schedule) return yield { name: ONCE, at: inZone(wallClock(schedule.at), timeZone).toJSDate() };

  const start = DateTime.fromJSDate(after, { zone: timeZone }).setZone('UTC', { keepLocalTime: true });
  let last = after.getTime();
  for (const time of walk(schedule.cron, start.toMillis())) {
    const local = inZone(DateTime.fromMillis(time, { zone: 'UTC' }), timeZone);
    if (local.toMillis() <= last) continue;
    last = local.toMillis();
    yield { name: local.toFormat(LOCAL_TIME), at: local.toJSDate() };
  }
}

/** The parser's own walk takes 100 µs a step, and a calendar has tens of thousands. */
function* walk(cron: string, after: number): Generator<number> {
  const { fields } = parseCron(cron);
  const { minute, hour, month } = fields;
  const kindsOfDay = daysOf(fields);
  for (let day = Math.floor(after / DAY_MS) * DAY_MS, found = day; day - found < MAX_GAP_MS; day += DAY_MS) {
    const date = new Date(day);
    const isDue = kindsOfDay.some(
      ({ dates, weekdays }) =>
        (dates?.includes(date.getUTCDate()) ?? true) && (weekdays?.includes(date.getUTCDay()) ?? true),
    );
    if (!isDue || !month.values.some((number) => number === date.getUTCMonth() + 1)) continue;
    found = day;
    for (const hours of hour.values) {
      for (const minutes of minute.values) {
        const time = day + (hours * 60 + minutes) * 60_000;
        if (time > after) yield time;
      }
    }
  }
  throw new Refusal('invalid', `cron: ${cron} names no day that exists.`);
}

/** A day is due if it meets all of one entry. Where both fields are restricted, Unix takes either. Sunday is 0. */
export function daysOf({
  dayOfMonth,
  dayOfWeek,
}: CronExpression['fields']): { dates?: number[]; weekdays?: number[] }[] {
  const [dates, weekdays] = [dayOfMonth.values.map(Number), dayOfWeek.values.map((day) => Number(day) % 7)];
  return dayOfMonth.isWildcard || dayOfWeek.isWildcard ? [{ dates, weekdays }] : [{ dates }, { weekdays }];
}

export function parseCron(cron: string): CronExpression {
  return CronExpressionParser.parse(cron.trim(), { tz: 'UTC' });
}

export function wallClock(text: string): DateTime {
  return DateTime.fromISO(text.replace(' ', 'T'), { zone: 'UTC' });
}

/** By a day's number and a zone: its offset, or false if the clocks change about then. Asking Intl is slow. */
const steadyOffsets = new LRUCache<string, number | false>({
  max: 10_000,
  memoMethod(key) {
    const [day, zone] = key.split(' ');
    const offsets = [-1, 0, 1, 2].map((more) => DateTime.fromMillis((Number(day) + more) * DAY_MS, { zone }).offset);
    return new Set(offsets).size === 1 && (offsets[0] as number);
  },
});

/** A time that the clocks skip becomes the first one after the jump; one that they repeat, its first. */
export function inZone(wall: DateTime, zone: string): DateTime {
  const offset = steadyOffsets.memo(`${Math.floor(wall.toMillis() / DAY_MS)} ${zone}`);
  if (offset !== false) return wall.setZone(FixedOffsetZone.instance(offset), { keepLocalTime: true });
  for (let time = wall; ; time = time.startOf('minute').plus({ minutes: 1 })) {
    const local = time.setZone(zone, { keepLocalTime: true });
    if (local.toFormat(LOCAL_TIME) !== time.toFormat(LOCAL_TIME)) continue;
    return local.getPossibleOffsets().reduce((first, other) => (other.toMillis() < first.toMillis() ? other : first));
  }
}
