import { and, eq, isNull } from 'drizzle-orm';
import type { Platform } from '../../infra/platform.ts';
import { plans } from '../../schema/db/tasks.ts';
import { type Channel, hasEnded } from '../../schema/words.ts';
import { expireIfLate } from '../tasks/progress.ts';
import { advanceAll, lockTasksOfPlan } from '../tasks/transitions.ts';

export interface Preparation {
  /** Above zero while it is too early to prepare. */
  waitMs: number;
  heartbeatMs: number;
  /** Those that aren't closed. */
  tasks: { taskId: string; channel: Channel }[];
}

export function preparePlan({ db, settings }: Platform, planId: string): Promise<Preparation> {
  return db.transaction(async (tx) => {
    const tasks = [];
    for (const task of await lockTasksOfPlan(tx, planId)) tasks.push(await expireIfLate(tx, task));
    await tx
      .update(plans)
      .set({ begunAt: new Date() })
      .where(and(eq(plans.id, planId), isNull(plans.begunAt)));

    const live = tasks.find(({ state }) => !hasEnded(state));
    const waitMs = live && !live.inDoubt ? live.sendAt.getTime() - settings.FANFARE_PREPARE_AHEAD - Date.now() : 0;
    if (waitMs <= 0) await advanceAll(tx, planId, 'scheduled', 'preparing', 'its send time is near');
    return {
      waitMs,
      heartbeatMs: settings.FANFARE_LEASE,
      tasks: tasks.filter(({ closedAt }) => !closedAt).map(({ id, channel }) => ({ taskId: id, channel })),
    };
  });
}
