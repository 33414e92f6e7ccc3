import { isDeepStrictEqual } from 'node:util';
import { and, eq, inArray, isNotNull } from 'drizzle-orm';
import type { Db } from '../../infra/clients/postgres.ts';
import { definitions } from '../../schema/db/configuration.ts';
import { tasks } from '../../schema/db/tasks.ts';
import type { Call } from '../access/call.ts';
import { getVersion, type Version } from '../configuration/definitions.ts';
import { isDirect } from '../direct/scenes.ts';
import { isSpent, replacePlans } from '../plans/plans.ts';
import { coveredUntil } from '../plans/same-day.ts';
import { taskRefs } from '../tasks/refs.ts';
import { lockRule } from './rules.ts';

/** Makes an approved version the one that runs. Returns what its approver might not expect. */
export async function putInForce(call: Call, versionId: string, againToday: boolean): Promise<string | undefined> {
  const { db } = call;
  const version = await getVersion(db, 'rules', versionId);
  const { ref } = await lockRule(db, version.definitionId);
  const covered = againToday ? null : await coveredByToday(db, version);
  await db
    .update(definitions)
    .set({
      approvedVersion: version.version,
      approvedAt: new Date(),
      coveredUntil: covered,
      traceparent: call.traceparent,
    })
    .where(eq(definitions.id, ref.ruleId));
  await replacePlans(call, ref, `version ${version.version} took its place`, { byHandToo: false });

  if (isDirect(version.spec)) return undefined;
  if (covered) return `Today's plan has gone, so the one at ${covered.toISOString()} is left out.`;
  const [running] = await taskRefs(
    db,
    and(eq(definitions.id, ref.ruleId), inArray(tasks.state, ['sending', 'paused']), isNotNull(tasks.startedAt)),
  );
  if (running)
    return `A task that has started keeps its version. To change that, pause it and run: fanfare tasks amend ${running.taskId}`;
  if (await isSpent(db, versionId))
    return `This rule has had its one occurrence. To send it again: fanfare rules run ${ref.rule}`;
  return undefined;
}

/** An edit that leaves the schedule alone keeps what was decided before. */
export async function coveredByToday(db: Db, version: Version<'rules'>): Promise<Date | null> {
  const { approved: before } = await lockRule(db, version.definitionId);
  const same = before && isDeepStrictEqual(before.spec.schedule, version.spec.schedule);
  const covered = same ? before.coveredUntil : await coveredUntil(db, version);
  return covered && covered > new Date() ? covered : null;
}
