// Cron is walked on a clock that has no zone, and each time is then placed in the zone. Walking
// in the zone itself gives answers that depend on where the walk starts.
import { type CronExpression, CronExpressionParser } from 'cron-parser';
import { DateTime } from 'luxon';
import type { Schedule } from '../../schema/operations/kinds.ts';
import { Refusal } from '../../schema/operations/refusal.ts';
import { checkZone } from '../policy/zones.ts';

const LOCAL_TIME = "yyyy-MM-dd'T'HH:mm";
const AT = /^\d{4}-\d\d-\d\d[ T]\d\d:\d\d(:\d\d)?$/;
const CRON_FIELD = /^([\d*,/-]|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|sun|mon|tue|wed|thu|fri|sat)+$/i;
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
    parseCron(schedule.cron, new Date()).next();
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
  const cron = parseCron(schedule.cron, start.toJSDate());
  for (let last = after.getTime(); ; ) {
    const local = inZone(DateTime.fromJSDate(cron.next().toDate(), { zone: 'UTC' }), timeZone);
    if (local.toMillis() <= last) continue;
    last = local.toMillis();
    yield { name: local.toFormat(LOCAL_TIME), at: local.toJSDate() };
  }
}

export function parseCron(cron: string, currentDate: Date): CronExpression {
  return CronExpressionParser.parse(cron.trim(), { tz: 'UTC', currentDate });
}

export function wallClock(text: string): DateTime {
  return DateTime.fromISO(text.replace(' ', 'T'), { zone: 'UTC' });
}

/** A time that the clocks skip becomes the first one after the jump; one that they repeat, its first. */
export function inZone(wall: DateTime, zone: string): DateTime {
  for (let time = wall; ; time = time.startOf('minute').plus({ minutes: 1 })) {
    const local = time.setZone(zone, { keepLocalTime: true });
    if (local.toFormat(LOCAL_TIME) !== time.toFormat(LOCAL_TIME)) continue;
    return local.getPossibleOffsets().reduce((first, other) => (other.toMillis() < first.toMillis() ? other : first));
  }
}
