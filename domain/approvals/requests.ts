import { and, desc, eq, inArray, isNull, sql } from 'drizzle-orm';
import { type Db, one } from '../../infra/clients/postgres.ts';
import type { Platform } from '../../infra/platform.ts';
import { members } from '../../schema/db/access.ts';
import { type ApprovalRow, approvals } from '../../schema/db/approvals.ts';
import type { Pins, VersionedKind } from '../../schema/db/configuration.ts';
import { toMilliseconds } from '../../schema/duration.ts';
import type { Applied } from '../../schema/operations/configuration.ts';
import type { ApprovalKind, ApprovalState } from '../../schema/words.ts';
import type { Call } from '../access/call.ts';
import type { Version } from '../configuration/definitions.ts';
import { SYSTEM } from '../tasks/transitions.ts';
import { authorsOf } from './authors.ts';
import { endApproval } from './endings.ts';
import { type ApprovalPolicy, groupsOf } from './policies.ts';
import { type Acting, type Found, record, refOf, selectApprovals } from './records.ts';

export type Request = Pick<
  ApprovalRow,
  'tenantId' | 'kind' | 'name' | 'version' | 'versionId' | 'cause' | 'authorId' | 'authors'
> &
  Partial<Pick<ApprovalRow, 'planId' | 'covers' | 'basis' | 'needs' | 'estimate' | 'expiresAt'>>;

/** The policy is copied, so that an edit to it can't change what an approval under way still needs. */
export async function insertApproval(
  { db, settings }: Pick<Platform, 'db' | 'settings'>,
  request: Request,
  policy: Partial<ApprovalPolicy> = {},
): Promise<Found> {
  const { confirm = false, remindEvery = '1d', deadline, webhook } = policy;
  const authors = await db
    .select({ name: members.name })
    .from(members)
    .where(and(inArray(members.id, request.authors), eq(members.tenantId, request.tenantId)));
  const due = Date.now() + (deadline ? toMilliseconds(deadline) : settings.FANFARE_APPROVE_WITHIN);
  const { id } = await one(
    db
      .insert(approvals)
      .values({
        ...{ covers: {}, basis: {}, needs: [], ...request },
        groups: groupsOf(
          policy,
          authors.map(({ name }) => name),
        ),
        terms: { confirm, remindEveryMs: toMilliseconds(remindEvery), webhook },
        expiresAt: new Date(Math.min(due, request.expiresAt?.getTime() ?? due)),
        lookAt: new Date(),
      })
      .returning({ id: approvals.id }),
  );
  const found = await one(selectApprovals(db, eq(approvals.id, id)));
  await record(db, found, request.planId ? SYSTEM : found.author, 'asked', request.cause);
  return found;
}

export interface Change {
  kind: Exclude<ApprovalKind, 'plan'>;
  subject: Version<VersionedKind>;
  /** With the subject itself, unless it is deleted. */
  covers: Pins['versions'];
  basis?: Pins['versions'];
  needs?: string[];
}

/** Asks for the approval of a member's change, in place of any that was asked for the same name. */
export async function requestApproval(
  call: Call,
  { kind, subject, covers, basis: given, needs }: Change,
  policy?: Partial<ApprovalPolicy>,
): Promise<Applied['approvals'][number]> {
  const { db, member } = call;
  const {
    id: versionId,
    tenantId,
    version,
    spec: { name },
  } = subject;
  const deletes = Object.keys(covers).length === 0;
  await withdrawApprovals(
    call,
    tenantId,
    kind,
    name,
    deletes ? `the ${kind} was deleted` : `version ${version} took its place`,
  );
  const basis = given ?? (await lastApproved(db, tenantId, kind, name, covers));
  const cause = deletes ? 'it is deleted' : Object.keys(basis).length > 0 ? 'it has changed' : 'it is new';
  const authors = [...new Set([member.id, ...(await authorsOf(db, covers))])];
  const request = {
    tenantId,
    kind,
    name,
    version,
    versionId,
    cause,
    covers,
    basis,
    needs: needs ?? [],
    authorId: member.id,
    authors,
  };
  const ref = refOf(await insertApproval(call, request, policy));
  call.afterCommit(({ temporal }) => temporal.start('approval', ref));
  return { id: ref.approvalId, kind, name, rule: ref.rule, version, warnings: [] };
}

/** A template from before its policy was last approved as part of a rule. */
async function lastApproved(
  db: Db,
  tenantId: string,
  kind: string,
  name: string,
  covers: Pins['versions'],
): Promise<Pins['versions']> {
  const [last] = await db
    .select({ kind: approvals.kind, covers: approvals.covers })
    .from(approvals)
    .where(and(eq(approvals.tenantId, tenantId), sql`state = 'approved' and covers ? ${`${kind}s/${name}`}`))
    .orderBy(desc(sql`kind = ${kind}`), desc(approvals.decidedAt))
    .limit(1);
  return Object.fromEntries(Object.entries(last?.covers ?? {}).filter(([key]) => last?.kind === kind || key in covers));
}

export async function withdrawApprovals(
  acting: Acting,
  tenantId: string,
  kind: ApprovalKind,
  name: string,
  reason: string,
): Promise<void> {
  const named = and(eq(approvals.tenantId, tenantId), eq(approvals.kind, kind), eq(approvals.name, name));
  for (const found of await selectApprovals(acting.db, and(named, eq(approvals.state, 'pending'))))
    await endApproval(acting, found, 'withdrawn', { reason });
}

export async function lastApprovalOf(db: Db, versionId: string): Promise<ApprovalRow | undefined> {
  const own = and(eq(approvals.versionId, versionId), isNull(approvals.planId));
  return (await db.select().from(approvals).where(own).orderBy(desc(approvals.createdAt)).limit(1))[0];
}

/** Nobody said no, so applying the same again asks anew. */
export function hasLapsed(approval?: { state: ApprovalState }): boolean {
  return approval?.state === 'expired' || approval?.state === 'withdrawn';
}
