// A rule's Temporal Schedule. Its firing is only a wake-up: `occurrences` decides what is sent when.
import {
  type CalendarSpec,
  DAYS_OF_WEEK,
  type DayOfWeek,
  MONTHS,
  type Month,
  ScheduleAlreadyRunning,
  ScheduleNotFoundError,
  ScheduleOverlapPolicy,
  type ScheduleSpec,
} from '@temporalio/client';
import type { Platform } from '../../infra/platform.ts';
import type { Schedule, Spec } from '../../schema/operations/kinds.ts';
import { startOptions, workflowId } from '../../schema/temporal/ids.ts';
import type { RuleRef } from '../../schema/temporal/workflows.ts';
import { scheduleCatchUp, taskQueue } from '../../temporal.config.ts';
import { daysOf, parseCron } from './occurrences.ts';
import { validity } from './timing.ts';

/** Creates or updates the Schedule, and fires it once. One that is made again after a restore is `paused` if it was. */
export async function activateSchedule(
  { temporal }: Platform,
  ref: RuleRef,
  rule: Spec<'rules'>,
  paused: boolean,
): Promise<void> {
  const start = startOptions('rule', ref);
  const { until } = validity(rule);
  const spec = {
    ...toSpec(rule.schedule),
    endAt: Number.isFinite(until) && until > Date.now() ? new Date(until) : undefined,
  };
  const { schedule: schedules } = temporal.client;
  try {
    await schedules.create({
      scheduleId: start.workflowId,
      spec,
      action: { type: 'startWorkflow', workflowType: 'rule', taskQueue, ...start },
      policies: { overlap: ScheduleOverlapPolicy.BUFFER_ONE, catchupWindow: scheduleCatchUp },
      typedSearchAttributes: start.typedSearchAttributes,
      state: { triggerImmediately: true, paused },
    });
  } catch (error) {
    if (!(error instanceof ScheduleAlreadyRunning)) throw error;
    const handle = schedules.getHandle(start.workflowId);
    await handle.update((previous) => ({ ...previous, spec }));
    await handle.trigger(ScheduleOverlapPolicy.BUFFER_ONE);
  }
}

export async function deleteSchedule({ temporal }: Platform, ref: RuleRef): Promise<void> {
  try {
    await temporal.promptly(() => temporal.client.schedule.getHandle(workflowId('rule', ref)).delete());
  } catch (error) {
    if (!(error instanceof ScheduleNotFoundError)) throw error;
  }
}

function toSpec(schedule: Schedule): ScheduleSpec {
  // Its one plan is made on activation. A firing at the send time would only take Temporal's time from starting it.
  if (schedule === 'now' || 'at' in schedule) return {};

  const { fields } = parseCron(schedule.cron);
  const { minute, hour, month } = fields;
  const times: CalendarSpec = {
    minute: [...minute.values],
    hour: [...hour.values],
    month: month.values.map((number) => MONTHS[number - 1] as Month),
  };
  const calendars = daysOf(fields).map(({ dates, weekdays }) => ({
    ...times,
    ...(dates && { dayOfMonth: dates }),
    ...(weekdays && { dayOfWeek: weekdays.map((day) => DAYS_OF_WEEK[day] as DayOfWeek) }),
  }));
  return { timezone: schedule.timeZone, calendars };
}
