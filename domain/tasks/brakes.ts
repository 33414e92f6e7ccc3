// Pause, resume and stop for many tasks at once. A pause of a rule or a campaign also stands in a
// table, so that the plans to come are born paused.
import { and, eq, isNull, notInArray, type SQL, sql } from 'drizzle-orm';
import type { Db } from '../../infra/clients/postgres.ts';
import { definitions, versions } from '../../schema/db/configuration.ts';
import { pauses, plans, type TaskRow, tasks } from '../../schema/db/tasks.ts';
import type { Output } from '../../schema/operations/index.ts';
import type { Spec } from '../../schema/operations/kinds.ts';
import { Refusal } from '../../schema/operations/refusal.ts';
import { type Control, endStates, hasEnded } from '../../schema/words.ts';
import type { Call } from '../access/call.ts';
import { getVersion } from '../configuration/definitions.ts';
import { BY_HAND, ONCE } from '../rules/occurrences.ts';
import { lockTask, transition } from './transitions.ts';

export interface Target {
  tenantId: string;
  /** A `schedule` is a rule that is paused in Temporal. */
  scope: 'plan' | 'rule' | 'campaign' | 'schedule';
  /** A plan's id, or a name. */
  name: string;
}

const campaign = sql<string | null>`${versions.spec} ->> 'campaign'`;

/** Plans are made and replaced under the same lock, shared, so none slips between a pause and the tasks that it finds. */
export async function lockPauses(tx: Db, tenantId: string, shared = false): Promise<void> {
  await tx.execute(
    sql`select ${sql.raw(`pg_advisory_xact_lock${shared ? '_shared' : ''}`)}(hashtextextended(${`pauses:${tenantId}`}, 0))`,
  );
}

/** The scope of a pause that holds for this rule. */
export async function standingPause(
  tx: Db,
  tenantId: string,
  rule: Pick<Spec<'rules'>, 'name' | 'campaign'>,
): Promise<TaskRow['pausedBy'] | undefined> {
  await lockPauses(tx, tenantId, true);
  const named = sql`${pauses.name} = case when ${pauses.scope} = 'campaign' then ${rule.campaign ?? ''} else ${rule.name} end`;
  return (
    await tx
      .select()
      .from(pauses)
      .where(and(eq(pauses.tenantId, tenantId), named))
      .limit(1)
  )[0]?.scope;
}

const hasBegun = sql<boolean>`exists (select from tasks other where other.plan_id = ${plans.id} and other.send_at <= now())`;

function tasksOf(db: Db, { tenantId, scope, name }: Target, also?: SQL) {
  const within =
    scope === 'plan' ? eq(plans.id, name) : scope === 'campaign' ? eq(campaign, name) : eq(definitions.name, name);
  return db
    .select({ id: tasks.id, occurrence: plans.occurrence, hasBegun, name: definitions.name, campaign })
    .from(tasks)
    .innerJoin(plans, eq(plans.id, tasks.planId))
    .innerJoin(definitions, eq(definitions.id, plans.ruleId))
    .innerJoin(versions, eq(versions.id, tasks.versionId))
    .where(and(eq(tasks.tenantId, tenantId), within, also))
    .orderBy(tasks.id);
}

/** Before the task is locked. One task can't be made to send while its rule or campaign is paused. */
export async function refuseIfPaused(tx: Db, { tenantId, versionId }: TaskRow): Promise<void> {
  const scope = await standingPause(tx, tenantId, (await getVersion(tx, 'rules', versionId)).spec);
  if (scope) throw new Refusal('conflict', `Its ${scope} is paused. Resume that first.`);
}

/** A misspelt name must not look like a pause that worked. */
export async function checkTarget(db: Db, target: Target): Promise<void> {
  const { tenantId, scope, name } = target;
  const named = db
    .select({ id: definitions.id })
    .from(definitions)
    .innerJoin(versions, eq(versions.definitionId, definitions.id))
    .where(
      and(
        eq(definitions.tenantId, tenantId),
        eq(definitions.kind, 'rules'),
        eq(scope === 'campaign' ? campaign : sql`${definitions.name}`, name),
      ),
    );
  const [found] = await (scope === 'plan' ? tasksOf(db, target).limit(1) : named.limit(1));
  if (!found) throw new Refusal('not-found', `There is no ${scope} ${name}.`);
}

/** Returns the ids of the tasks that it changed. Once a pause or a stop has committed, none of them claims more. */
export async function brake(tx: Db, target: Target, control: Control, actor: string): Promise<string[]> {
  const { tenantId, scope, name } = target;
  await lockPauses(tx, tenantId);
  if (scope !== 'plan' && control !== 'resume')
    await tx.insert(pauses).values({ tenantId, scope, name, actor }).onConflictDoNothing();
  else if (scope !== 'plan')
    await tx.delete(pauses).where(and(eq(pauses.tenantId, tenantId), eq(pauses.scope, scope), eq(pauses.name, name)));

  const open = [];
  for (const found of await tasksOf(tx, target, and(isNull(tasks.closedAt), notInArray(tasks.state, [...endStates])))) {
    const task = await lockTask(tx, found.id);
    const recurs = found.occurrence !== ONCE && !found.occurrence.startsWith(BY_HAND);
    if (scope === 'plan' && control === 'resume') await refuseIfPaused(tx, task);
    if (!hasEnded(task.state)) open.push({ ...found, task, recurs });
  }

  const now = new Date();
  const cause = { cause: `a request to ${control} its ${scope}`, actor };
  const pausedBy = scope === 'plan' ? null : scope;
  const changed: string[] = [];
  for (const { task, recurs, ...rule } of open) {
    if (control === 'stop' && (scope === 'plan' || !recurs || rule.hasBegun))
      await transition(tx, task, 'stopped', cause);
    else if (control !== 'resume' && task.state !== 'paused') await transition(tx, task, 'paused', cause, { pausedBy });
    else if (control === 'pause' && scope === 'plan' && task.pausedBy)
      await tx.update(tasks).set({ pausedBy }).where(eq(tasks.id, task.id));
    else if (control === 'resume' && task.state === 'paused' && (scope === 'plan' || task.pausedBy === scope)) {
      const other =
        scope !== 'plan' &&
        (await standingPause(tx, tenantId, { name: rule.name, campaign: rule.campaign ?? undefined }));
      // As after an outage, only the latest of the occurrences that were passed over is still worth sending.
      const overtaken =
        scope !== 'plan' &&
        recurs &&
        !task.startedAt &&
        open.some(
          (later) =>
            later.recurs &&
            later.name === rule.name &&
            later.task.market === task.market &&
            task.sendAt < later.task.sendAt &&
            later.task.sendAt <= now,
        );
      if (other) await tx.update(tasks).set({ pausedBy: other }).where(eq(tasks.id, task.id));
      else if (overtaken)
        await transition(tx, task, 'stopped', {
          cause: 'a later plan fell due during the pause',
          actor,
          tellAuthor: true,
        });
      else await transition(tx, task, task.resumeState as TaskRow['state'], cause);
    } else continue;
    changed.push(task.id);
  }
  return changed;
}

export async function listPauses({ db, member }: Call): Promise<Output<'pauses.list'>> {
  const found = await db
    .select()
    .from(pauses)
    .where(eq(pauses.tenantId, member.tenantId))
    .orderBy(pauses.scope, pauses.name);
  return found.map((pause) => ({ ...pause, createdAt: pause.createdAt.toISOString() }));
}
