import { eq } from 'drizzle-orm';
import type { Platform } from '../../infra/platform.ts';
import { plans } from '../../schema/db/tasks.ts';
import type { PlanRef } from '../../schema/temporal/workflows.ts';
import { getVersion } from '../configuration/definitions.ts';
import { expireIfLate } from '../tasks/progress.ts';
import { advanceAll, lockTasksOfPlan, phaseOf, planOf } from '../tasks/transitions.ts';

/** Asks the service behind the plan's audience for a file. For an uploaded one, that is Fanfare itself. */
export async function requestAudience(platform: Platform, ref: PlanRef): Promise<number> {
  const fileId = await platform.db.transaction(async (tx) => {
    if (await advanceAll(tx, ref.planId, 'preparing', 'awaiting-audience', 'the audience was requested')) {
      const audienceDueAt = new Date(Date.now() + platform.settings.FANFARE_AUDIENCE_WITHIN);
      await tx.update(plans).set({ audienceDueAt }).where(eq(plans.id, ref.planId));
    }
    const { pins } = await getVersion(tx, 'rules', (await planOf(tx, ref)).versionId);
    return (await getVersion(tx, 'audiences', pins.audienceVersionId)).spec.file;
  });
  await deliverAudience(platform, ref, fileId);
  return awaitAudience(platform, ref.planId);
}

/** The callback through which any audience service answers. Only the first answer counts. */
async function deliverAudience({ db, temporal }: Platform, ref: PlanRef, fileId: string): Promise<void> {
  await db.transaction(async (tx) => {
    const moved = await advanceAll(tx, ref.planId, 'awaiting-audience', 'sharding', 'the audience arrived');
    if (moved) await tx.update(plans).set({ fileId }).where(eq(plans.id, ref.planId));
  });
  await temporal.wake('audience', ref);
}

/** How long to wait for the callback before looking again; 0 when there is nothing to wait for. */
export function awaitAudience({ db, settings }: Platform, planId: string): Promise<number> {
  return db.transaction(async (tx) => {
    const { audienceDueAt } = await planOf(tx, { planId });
    if (audienceDueAt && audienceDueAt <= new Date()) {
      await advanceAll(
        tx,
        planId,
        'awaiting-audience',
        'failed',
        `the audience did not arrive by ${audienceDueAt.toISOString()}`,
      );
    }
    let waiting = false;
    for (const task of await lockTasksOfPlan(tx, planId)) {
      if (phaseOf(await expireIfLate(tx, task)) === 'awaiting-audience') waiting = true;
    }
    return waiting ? settings.FANFARE_SWEEP_EVERY : 0;
  });
}
