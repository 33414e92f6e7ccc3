// Pausing a rule's Schedule in Temporal's UI stops only its firing, and plans exist ahead of that.
// So the Schedule is looked at before a task starts, and by the sweep while the rule has one that is due or paused so.
import { ScheduleNotFoundError } from '@temporalio/client';
import { and, eq, isNull, lt } from 'drizzle-orm';
import type { Db } from '../../infra/clients/postgres.ts';
import type { Platform } from '../../infra/platform.ts';
import { tenants } from '../../schema/db/access.ts';
import { definitions } from '../../schema/db/configuration.ts';
import { pauses, tasks } from '../../schema/db/tasks.ts';
import { workflowId } from '../../schema/temporal/ids.ts';
import type { RuleRef } from '../../schema/temporal/workflows.ts';
import { audit } from '../access/audit.ts';
import { brake } from '../tasks/brakes.ts';
import { wakeWorkflows } from '../tasks/control.ts';
import { taskRefs } from '../tasks/refs.ts';
import { findTenant } from '../tenants/tenants.ts';
import { ruleRefFields } from './rules.ts';

export const IN_TEMPORAL = 'an operator in Temporal';

export async function isPausedInTemporal(db: Db, tenantId: string, rule: string): Promise<boolean> {
  return (
    (await db.$count(pauses, and(eq(pauses.tenantId, tenantId), eq(pauses.scope, 'schedule'), eq(pauses.name, rule)))) >
    0
  );
}

export async function followSchedule(platform: Platform, ref: RuleRef): Promise<void> {
  const { db, temporal } = platform;
  const described = await temporal
    .promptly(() => temporal.client.schedule.getHandle(workflowId('rule', ref)).describe())
    .catch((error: unknown) => (error instanceof ScheduleNotFoundError ? undefined : Promise.reject(error)));
  // After a restore there is none for a moment, and that resumes nothing.
  if (!described) return;
  const { id: tenantId } = await findTenant(db, ref.tenant);
  const target = { tenantId, scope: 'schedule', name: ref.rule } as const;
  if (described.state.paused === (await isPausedInTemporal(db, tenantId, ref.rule))) return;

  const control = described.state.paused ? 'pause' : 'resume';
  const changed = await db.transaction(async (tx) => {
    await audit(tx, { tenantId, actor: IN_TEMPORAL, operation: `rules.${control}`, detail: { name: ref.rule } });
    return brake(tx, target, control, IN_TEMPORAL);
  });
  for (const id of changed) await wakeWorkflows(platform, id);
}

export async function followSchedules(platform: Platform, beat: () => void): Promise<void> {
  const { db, temporal } = platform;
  const due = await taskRefs(
    db,
    and(isNull(tasks.closedAt), lt(tasks.sendAt, new Date()), eq(tasks.state, 'sending'), eq(tasks.direct, false)),
  );
  const paused = await db
    .select(ruleRefFields)
    .from(pauses)
    .innerJoin(tenants, eq(tenants.id, pauses.tenantId))
    .innerJoin(
      definitions,
      and(eq(definitions.tenantId, pauses.tenantId), eq(definitions.kind, 'rules'), eq(definitions.name, pauses.name)),
    )
    .where(eq(pauses.scope, 'schedule'));
  // One list costs Temporal less than a look at each. It lags a little, so it only says where to look.
  const listed = new Set<string>();
  if (due.length > 0)
    for await (const { scheduleId } of temporal.client.schedule.list({ query: 'TemporalSchedulePaused = true' }))
      listed.add(scheduleId);
  const suspects = [...due.filter((ref) => listed.has(workflowId('rule', ref))), ...paused];
  for (const ref of new Map(suspects.map((one) => [one.ruleId, one])).values()) {
    beat();
    await followSchedule(platform, ref);
  }
}
