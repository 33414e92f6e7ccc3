// A plan is known by its time on the clock. So when the time is edited after today's has gone, today's would go again.
import { and, eq, exists, gte, isNotNull, notLike } from 'drizzle-orm';
import type { Db } from '../../infra/clients/postgres.ts';
import { plans, tasks } from '../../schema/db/tasks.ts';
import type { Version } from '../configuration/definitions.ts';
import { BY_HAND, occurrences } from '../rules/occurrences.ts';
import { startOfDay } from '../rules/timing.ts';

/**
 * The last coming occurrence of this version that today's plans have stood in for, if there is one.
 * Each plan that has gone takes the place of one, from the day's first on.
 */
export async function coveredUntil(db: Db, { definitionId, spec }: Version<'rules'>): Promise<Date | undefined> {
  if (spec.schedule === 'now' || 'at' in spec.schedule) return undefined;
  const now = new Date();
  const today = startOfDay(now, spec);
  const started = db
    .select()
    .from(tasks)
    .where(and(eq(tasks.planId, plans.id), isNotNull(tasks.startedAt)));
  let gone = await db.$count(
    plans,
    and(
      eq(plans.ruleId, definitionId),
      gte(plans.sendAt, today.toJSDate()),
      notLike(plans.occurrence, `${BY_HAND}%`),
      exists(started),
    ),
  );

  let last: Date | undefined;
  for (const { at } of occurrences(spec.schedule, new Date(today.toMillis() - 1))) {
    if (gone-- === 0 || at.getTime() >= today.plus({ days: 1 }).toMillis()) break;
    last = at;
  }
  return last && last > now ? last : undefined;
}
