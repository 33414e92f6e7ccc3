import { LRUCache } from 'lru-cache';
import { DateTime } from 'luxon';
import type { Schedule } from '../../schema/operations/kinds.ts';
import { Refusal } from '../../schema/operations/refusal.ts';

// Asking Intl takes tens of microseconds, and an import asks for every row.
const zones = new LRUCache<string, string>({
  max: 2000,
  memoMethod(timeZone) {
    try {
      return new Intl.DateTimeFormat('en', { timeZone }).resolvedOptions().timeZone;
    } catch {
      return '';
    }
  },
});

/** The zone, if there is one by this name. */
export function knownZone(typed?: string): string | undefined {
  return typed && zones.memo(typed.slice(0, 64)) ? typed : undefined;
}

export function checkZone(typed?: string): void {
  if (typed && !knownZone(typed)) {
    throw new Refusal('invalid', `${typed} is not a time zone. Use a name such as Europe/Amsterdam.`);
  }
}

export function zoneOfSchedule(schedule: Schedule): string {
  return schedule === 'now' ? 'UTC' : schedule.timeZone;
}

export function localDate(at: number, zone: string): string {
  return DateTime.fromMillis(at, { zone }).toISODate() as string;
}
