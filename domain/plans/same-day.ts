// A plan is known by its time on the clock. So when the time is edited after today's has gone, today's would go again.
import { and, eq, exists, gte, isNotNull, notLike } from 'drizzle-orm';
import type { Db } from '../../infra/clients/postgres.ts';
import { plans, tasks } from '../../schema/db/tasks.ts';
import type { Version } from '../configuration/definitions.ts';
import { BY_HAND, occurrences } from '../rules/occurrences.ts';
import { startOfDay } from '../rules/timing.ts';

/**
 * The last coming occurrence of this version that plans which have gone stand in for, if there is one.
 * Each takes the place of one, from its day's first on. In the east, tomorrow's may have gone already.
 */
export async function coveredUntil(db: Db, { definitionId, spec }: Version<'rules'>): Promise<Date | undefined> {
  if (spec.schedule === 'now' || 'at' in spec.schedule) return undefined;
  const now = new Date();
  const started = db
    .select()
    .from(tasks)
    .where(and(eq(tasks.planId, plans.id), isNotNull(tasks.startedAt)));
  const found = await db
    .select({ sendAt: plans.sendAt })
    .from(plans)
    .where(
      and(
        eq(plans.ruleId, definitionId),
        gte(plans.sendAt, startOfDay(now, spec).toJSDate()),
        notLike(plans.occurrence, `${BY_HAND}%`),
        exists(started),
      ),
    )
    .orderBy(plans.sendAt);
  const day = startOfDay(found.at(-1)?.sendAt ?? now, spec);
  let gone = found.filter(({ sendAt }) => sendAt >= day.toJSDate()).length;

  let last: Date | undefined;
  for (const { at } of occurrences(spec.schedule, new Date(day.toMillis() - 1))) {
    if (gone-- === 0 || at.getTime() >= day.plus({ days: 1 }).toMillis()) break;
    last = at;
  }
  return last && last > now ? last : undefined;
}
