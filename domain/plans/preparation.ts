import { and, eq, isNull } from 'drizzle-orm';
import type { Platform } from '../../infra/platform.ts';
import { plans } from '../../schema/db/tasks.ts';
import { toMilliseconds } from '../../schema/duration.ts';
import { type Channel, hasEnded } from '../../schema/words.ts';
import { getVersion } from '../configuration/definitions.ts';
import { expireIfLate } from '../tasks/progress.ts';
import { advanceAll, lockTasksOfPlan } from '../tasks/transitions.ts';

export interface Preparation {
  /** Above zero while it is too early to prepare. */
  waitMs: number;
  heartbeatMs: number;
  /** Those that aren't closed. */
  tasks: { taskId: string; channel: Channel; market: string | null }[];
}

export function preparePlan({ db, settings }: Platform, planId: string): Promise<Preparation> {
  return db.transaction(async (tx) => {
    const tasks = [];
    for (const task of await lockTasksOfPlan(tx, planId)) tasks.push(await expireIfLate(tx, task));
    await tx
      .update(plans)
      .set({ begunAt: new Date() })
      .where(and(eq(plans.id, planId), isNull(plans.begunAt)));

    const [first] = tasks
      .filter(({ state }) => !hasEnded(state))
      .sort((a, b) => a.sendAt.getTime() - b.sendAt.getTime());
    const ahead = first && (await getVersion(tx, 'rules', first.versionId)).spec.prepareAhead;
    const aheadMs = ahead ? toMilliseconds(ahead) : settings.FANFARE_PREPARE_AHEAD;
    const waitMs = first && !tasks.some(({ inDoubt }) => inDoubt) ? first.sendAt.getTime() - aheadMs - Date.now() : 0;
    if (waitMs <= 0) await advanceAll(tx, planId, 'scheduled', 'preparing', 'its send time is near');
    return {
      waitMs,
      heartbeatMs: settings.FANFARE_LEASE,
      tasks: tasks
        .filter(({ closedAt }) => !closedAt)
        .map(({ id, channel, market }) => ({ taskId: id, channel, market })),
    };
  });
}
