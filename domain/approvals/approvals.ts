import { isDeepStrictEqual } from 'node:util';
import { and, desc, eq, inArray, isNotNull, isNull, lt, type SQL, sql } from 'drizzle-orm';
import { type Db, one } from '../../infra/clients/postgres.ts';
import type { Platform } from '../../infra/platform.ts';
import { members, tenants } from '../../schema/db/access.ts';
import { approvals, definitions, type PinnedKind, versions } from '../../schema/db/configuration.ts';
import { tasks } from '../../schema/db/tasks.ts';
import type { Approval } from '../../schema/operations/approvals.ts';
import type { CheckedInput, Output } from '../../schema/operations/index.ts';
import { kinds } from '../../schema/operations/kinds.ts';
import { Refusal } from '../../schema/operations/refusal.ts';
import type { ApprovalRef } from '../../schema/temporal/workflows.ts';
import type { ApprovalState } from '../../schema/words.ts';
import type { Call } from '../access/call.ts';
import { listMembers } from '../access/members.ts';
import { countAudience } from '../audiences/preview.ts';
import { getVersion, type Version } from '../configuration/definitions.ts';
import { isSpent, replacePlans } from '../plans/plans.ts';
import { coveredUntil } from '../plans/same-day.ts';
import { loadRule, selectionOf } from '../rules/loading.ts';
import { type ApprovedRule, lockRule, ruleRefFields } from '../rules/rules.ts';
import { isPausedInTemporal } from '../rules/schedule-pauses.ts';
import { activateSchedule } from '../rules/schedules.ts';
import { nextSendTime, ruleWarnings } from '../rules/warnings.ts';
import { taskRefs } from '../tasks/refs.ts';
import { authorsOf } from './authors.ts';

function select(db: Db, where?: SQL) {
  const memberName = (id: unknown) => sql<string>`(select name from ${members} where id = ${id})`;
  return db
    .select({
      row: approvals,
      ref: { ...ruleRefFields, approvalId: approvals.id, version: versions.version },
      author: memberName(versions.authorId),
      decidedBy: memberName(approvals.decidedBy),
    })
    .from(approvals)
    .innerJoin(versions, eq(versions.id, approvals.versionId))
    .innerJoin(definitions, eq(definitions.id, versions.definitionId))
    .innerJoin(tenants, eq(tenants.id, approvals.tenantId))
    .where(where);
}

type Found = Awaited<ReturnType<typeof select>>[number];

function present({ row: { id, state, reason, createdAt }, ref, author, decidedBy }: Found): Approval {
  return {
    id,
    rule: ref.rule,
    version: ref.version,
    state,
    author,
    createdAt: createdAt.toISOString(),
    decidedBy,
    reason,
  };
}

async function find({ db, member }: Call, id: string): Promise<Found> {
  const [found] = await select(db, and(eq(approvals.id, id), eq(approvals.tenantId, member.tenantId)));
  if (!found) throw new Refusal('not-found', `There is no approval ${id}.`);
  return found;
}

export async function listApprovals(
  call: Call,
  { state, limit, offset }: CheckedInput<'approvals.list'>,
): Promise<Approval[]> {
  const where = and(
    eq(approvals.tenantId, call.member.tenantId),
    state === 'all' ? undefined : eq(approvals.state, state),
  );
  return (
    await select(call.db, where).orderBy(desc(approvals.createdAt), approvals.id).limit(limit).offset(offset)
  ).map(present);
}

export async function showApproval(call: Call, id: string): Promise<Output<'approvals.get'>> {
  const found = await find(call, id);
  const rule = await loadRule(call.db, found.row.versionId);
  const covers = Object.keys(rule.pins.versions)
    .sort()
    .reverse()
    .map((key) => {
      const [kind, name] = key.split('/') as [PinnedKind, string];
      const { version, spec } = rule.library(kind, name);
      return { kind: kinds[kind].singular, version, ...spec };
    });
  const shown = { ...present(found), spec: rule.spec, covers, audienceRows: null };
  try {
    const selection = selectionOf(call, rule, nextSendTime(rule), []);
    const rows = rule.audience.service ? null : await countAudience(selection, rule.audience);
    const warnings = await ruleWarnings(call, rule);
    const covered =
      found.row.state === 'pending' &&
      (await coveredByToday(call.db, (await lockRule(call.db, rule.definitionId)).approved, rule));
    if (covered)
      warnings.push(
        `today's plan has gone, so the one at ${covered.toISOString()} is left out unless you approve with --again-today`,
      );
    return { ...shown, audienceRows: rows, warnings };
  } catch (error) {
    // Retention may have taken the file of an old version.
    if (error instanceof Refusal) return { ...shown, warnings: [error.message] };
    throw error;
  }
}

export async function requestApproval(call: Call, versionId: string): Promise<string> {
  const { id } = await one(call.db.insert(approvals).values({ tenantId: call.member.tenantId, versionId }).returning());
  const { ref } = await find(call, id);
  call.afterCommit(() => call.temporal.start('approval', ref));
  return id;
}

export async function withdrawApprovals(call: Call, ruleId: string, reason: string): Promise<void> {
  const pending = await select(call.db, and(eq(definitions.id, ruleId), eq(approvals.state, 'pending')));
  if (pending.length === 0) return;
  const ids = pending.map(({ row }) => row.id);
  await call.db
    .update(approvals)
    .set({ state: 'withdrawn', reason, decidedAt: new Date() })
    .where(inArray(approvals.id, ids));
  for (const { ref } of pending) call.afterCommit(() => call.temporal.wake('approval', ref));
}

/** The policy is one approval by any approver, who is not the author unless nobody else is there. */
export async function decide(
  call: Call,
  id: string,
  state: 'approved' | 'rejected',
  { reason, againToday }: { reason?: string; againToday?: boolean },
): Promise<Approval> {
  const { db, member } = call;
  const { approved: before } = await lockRule(db, (await find(call, id)).ref.ruleId);
  const { row, ref } = await find(call, id);
  if (row.state !== 'pending') {
    throw new Refusal('conflict', `This approval is ${row.state} already${row.reason ? `: ${row.reason}` : ''}.`);
  }
  if (
    state === 'approved' &&
    (await authorsOf(db, row.versionId)).has(member.id) &&
    (await listMembers(db, member.tenantId)).length > 1
  ) {
    throw new Refusal('forbidden', "You can't approve your own change. Ask another approver.");
  }

  const decidedAt = new Date();
  await db.update(approvals).set({ state, reason, decidedBy: member.id, decidedAt }).where(eq(approvals.id, id));
  const version = await getVersion(db, 'rules', row.versionId);
  const covered = await coveredByToday(db, before, version);
  if (state === 'approved') {
    await db
      .update(definitions)
      .set({ approvedVersion: ref.version, approvedAt: decidedAt, coveredUntil: againToday ? null : covered })
      .where(eq(definitions.id, ref.ruleId));
    await replacePlans(call, ref, `version ${ref.version} took its place`, { byHandToo: false });
  }
  call.afterCommit(() => call.temporal.wake('approval', ref));
  const approval = present(await find(call, id));
  if (state === 'rejected') return approval;
  if (covered && !againToday)
    return { ...approval, note: `Today's plan has gone, so the one at ${covered.toISOString()} is left out.` };
  const [running] = await taskRefs(
    db,
    and(eq(definitions.id, ref.ruleId), inArray(tasks.state, ['sending', 'paused']), isNotNull(tasks.startedAt)),
  );
  if (running) {
    const command = `fanfare tasks amend ${running.taskId}`;
    return {
      ...approval,
      note: `A task that has started keeps its version. To change that, pause it and run: ${command}`,
    };
  }
  if (!(await isSpent(db, row.versionId))) return approval;
  return { ...approval, note: `This rule has had its one occurrence. To send it again: fanfare rules run ${ref.rule}` };
}

/** An edit that leaves the schedule alone keeps what was decided before. */
async function coveredByToday(
  db: Db,
  before: ApprovedRule | undefined,
  version: Version<'rules'>,
): Promise<Date | null> {
  const same = before && isDeepStrictEqual(before.spec.schedule, version.spec.schedule);
  const covered = same ? before.coveredUntil : await coveredUntil(db, version);
  return covered && covered > new Date() ? covered : null;
}

/** Acts on the stored decision, if there is one yet. */
export async function enactApproval(platform: Platform, id: string): Promise<ApprovalState> {
  const { row, ref } = await one(select(platform.db, eq(approvals.id, id)));
  if (row.state === 'pending') return row.state;
  await platform.db.transaction(async (tx) => {
    const rule = await lockRule(tx, ref.ruleId);
    if (rule.approved?.id === row.versionId) {
      await activateSchedule(
        platform,
        rule.ref,
        rule.approved.spec,
        await isPausedInTemporal(tx, row.tenantId, ref.rule),
      );
    }
    await tx.update(approvals).set({ closedAt: new Date() }).where(eq(approvals.id, id));
  });
  return row.state;
}

/** Decisions that no workflow has acted on. */
export async function unenactedApprovals(db: Db): Promise<ApprovalRef[]> {
  return (await select(db, and(isNull(approvals.closedAt), sql`${approvals.state} <> 'pending'`))).map(
    ({ ref }) => ref,
  );
}

/** What nobody decided on in time is too stale to send. Applying the rule again asks anew. */
export async function expireApprovals({ db, settings }: Platform): Promise<void> {
  const overdue = and(
    eq(approvals.state, 'pending'),
    lt(approvals.createdAt, new Date(Date.now() - settings.FANFARE_APPROVE_WITHIN)),
  );
  const reason = 'nobody decided in time; apply the rule again to ask anew';
  await db.update(approvals).set({ state: 'expired', reason, decidedAt: new Date() }).where(overdue);
}

export async function approvalHasExpired(db: Db, versionId: string): Promise<boolean> {
  return (await db.$count(approvals, and(eq(approvals.versionId, versionId), eq(approvals.state, 'expired')))) > 0;
}
