import { Context } from '@temporalio/activity';
import { audit } from '../domain/access/audit.ts';
import { announceApproval } from '../domain/approvals/announcing.ts';
import { reviewPlan } from '../domain/approvals/plans.ts';
import { advanceApproval } from '../domain/approvals/progress.ts';
import { advanceAudience, assembleAudience } from '../domain/audiences/delivery.ts';
import { partitionAudience } from '../domain/audiences/partition.ts';
import { loadShard } from '../domain/audiences/shards.ts';
import { hasEarlierImport, runImport } from '../domain/imports/imports.ts';
import { enforceRetention } from '../domain/operations/retention.ts';
import { advanceErasures } from '../domain/people/erasing.ts';
import { ensurePlans } from '../domain/plans/plans.ts';
import { preparePlan } from '../domain/plans/preparation.ts';
import { sweep } from '../domain/plans/sweep.ts';
import { collectReceipts, providersToCollect } from '../domain/receipts/collecting.ts';
import { reconcileAll } from '../domain/reconciliation/findings.ts';
import { IN_TEMPORAL } from '../domain/rules/schedule-pauses.ts';
import { controlTask } from '../domain/tasks/control.ts';
import { actIfFileIsLost } from '../domain/tasks/lost-files.ts';
import { advanceTask } from '../domain/tasks/progress.ts';
import type { Platform } from '../infra/platform.ts';
import type { Control } from '../schema/words.ts';

/** Shows that the activity is alive, and throws once it is cancelled or its worker is stopping. */
function beat(): void {
  const context = Context.current();
  context.heartbeat();
  context.cancellationSignal.throwIfAborted();
}

/** For work that can wait on one query or one download for longer than a heartbeat may take. */
function beating<Result>(work: Promise<Result>): Promise<Result> {
  const context = Context.current();
  const timer = setInterval(() => context.heartbeat(), (context.info.heartbeatTimeoutMs ?? 0) / 4);
  return work.finally(() => clearInterval(timer));
}

export function createActivities(platform: Platform) {
  const { db, settings } = platform;
  /** Temporal goes on retrying, so restoring the file and resuming is enough. */
  const pauseIfLost = (taskId: string) => async (error: unknown) => {
    await actIfFileIsLost(platform, taskId, error);
    throw error;
  };

  return {
    advanceApproval: (approvalId: string) => advanceApproval(platform, approvalId),
    announceApproval: (approvalId: string) => beating(announceApproval(platform, approvalId)),
    reviewPlan: (planId: string) => beating(reviewPlan(platform, planId)),
    ensurePlans: (ruleId: string) => ensurePlans(platform, ruleId),
    preparePlan: (planId: string) => preparePlan(platform, planId),
    advanceAudience: (planId: string) => advanceAudience(platform, planId),
    assembleAudience: (planId: string) => beating(assembleAudience(platform, planId, beat)),
    hasEarlierImport: (importId: string) => hasEarlierImport(db, importId),
    runImport: (importId: string) => beating(runImport(platform, importId, beat)),
    advanceErasures: (tenantId: string) => beating(advanceErasures(platform, tenantId, beat)),
    shardAudience: (taskId: string) => partitionAudience(platform, taskId, beat).catch(pauseIfLost(taskId)),
    loadShard: (taskId: string, shard: number) => loadShard(platform, taskId, shard, beat).catch(pauseIfLost(taskId)),
    advanceTask: (taskId: string) => advanceTask(platform, taskId),
    controlTask: (id: string, control: Control) =>
      db.transaction(async (tx) => {
        const { tenantId } = await controlTask(tx, id, control, { cause: `a ${control} signal`, actor: IN_TEMPORAL });
        await audit(tx, { tenantId, actor: IN_TEMPORAL, operation: `tasks.${control}`, detail: { id } });
      }),
    providersToCollect: () => providersToCollect(platform),
    collectReceipts: (providerId: string) => beating(collectReceipts(platform, providerId, beat)),
    reconcile: () => beating(reconcileAll(platform, beat)),
    sweep: () => sweep(platform, beat),
    enforceRetention: () => enforceRetention(platform, beat),
    sweepTiming: async () => ({ everyMs: settings.FANFARE_SWEEP_EVERY, heartbeatMs: settings.FANFARE_LEASE }),
  };
}

export type Activities = ReturnType<typeof createActivities>;
