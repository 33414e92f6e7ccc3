// When a plan's tasks go. An occurrence is a time on the wall clock, and each market or recipient has their own.
import { DateTime } from 'luxon';
import { toMilliseconds } from '../../schema/duration.ts';
import type { Spec } from '../../schema/operations/kinds.ts';
import { Refusal } from '../../schema/operations/refusal.ts';
import { zoneOfSchedule } from '../policy/zones.ts';
import { BY_HAND, inZone, type Occurrence, parseCron, wallClock } from './occurrences.ts';

/** Where a time on the clock comes first, and last. The signs of these names are the wrong way round. */
const [FIRST_ZONE, LAST_ZONE] = ['Etc/GMT-14', 'Etc/GMT+12'];
export const ZONES_APART_MS = 26 * 3_600_000;

type Rule = Spec<'rules'>;
export type Period = Pick<Rule, 'schedule' | 'validFrom' | 'validUntil'>;

export interface Timing {
  sendAt: Date;
  startBy: Date;
  sendBy: Date;
  /** The time on the clock at which each recipient's message is due, if it goes by their own zone. */
  localTime: string | null;
}

export function goesByLocalTime({ schedule }: Rule): boolean {
  return schedule !== 'now' && schedule.localTime === true;
}

/** Whether a task can be due at another moment than its plan. */
export function spansZones(rule: Rule): boolean {
  return rule.schedule !== 'now' && (goesByLocalTime(rule) || rule.markets !== undefined);
}

export function timingOf(rule: Rule, { name, at }: Occurrence, marketZone?: string): Timing {
  const { schedule } = rule;
  const fixed = schedule === 'now' || name.startsWith(BY_HAND) || !spansZones(rule);
  const wall = fixed ? undefined : 'at' in schedule ? schedule.at : name;
  const within = (zone?: string): number => (wall && zone ? inZone(wallClock(wall), zone).toMillis() : at.getTime());
  const local = wall !== undefined && goesByLocalTime(rule);
  const [first, last] = local ? [within(FIRST_ZONE), within(LAST_ZONE)] : [within(marketZone), within(marketZone)];
  return {
    sendAt: new Date(first),
    startBy: new Date(last + toMilliseconds(rule.startWithin)),
    sendBy: new Date(Math.min(last + toMilliseconds(rule.sendWithin), validity(rule).until)),
    localTime: local ? wall : null,
  };
}

/** In epoch milliseconds. A date alone means its whole day. */
export function validity({ validFrom, validUntil, schedule }: Period): { from: number; until: number } {
  const place = (wall: DateTime): number => inZone(wall, zoneOfSchedule(schedule)).toMillis();
  return {
    from: validFrom ? place(wallClock(validFrom)) : 0,
    until: validUntil
      ? place(wallClock(validUntil).plus({ days: validUntil.length === 10 ? 1 : 0 }))
      : Number.POSITIVE_INFINITY,
  };
}

export function checkValidity(rule: Period): void {
  const { schedule, validFrom, validUntil } = rule;
  const odd = [validFrom, validUntil].find((text) => text && !wallClock(text).isValid);
  if (odd) throw new Refusal('invalid', `${odd} is not a date.`);
  const { from, until } = validity(rule);
  if (from >= until) throw new Refusal('invalid', 'validUntil is not after validFrom.');
  if (validFrom && !cronOf(schedule))
    throw new Refusal('invalid', 'validFrom is for a rule that recurs. Give this one a later time.');
}

function cronOf(schedule: Rule['schedule']): string | undefined {
  return schedule !== 'now' && 'cron' in schedule ? schedule.cron : undefined;
}

export function checkTiming(rule: Rule): void {
  checkValidity(rule);
  const cron = cronOf(rule.schedule);
  // Its plans must exist more than a day ahead.
  if (cron && spansZones(rule) && parseCron(cron).fields.minute.values.length > 1) {
    throw new Refusal('invalid', 'with markets or localTime, it can recur at most once an hour.');
  }
}

export function startOfDay(at: Date, rule: Rule): DateTime {
  return DateTime.fromJSDate(at, { zone: zoneOfSchedule(rule.schedule) }).startOf('day');
}
