import { and, eq, getTableColumns, type SQL } from 'drizzle-orm';
import { anyOf, type Db, lock } from '../../infra/clients/postgres.ts';
import { members, tenants } from '../../schema/db/access.ts';
import { type ApprovalRow, approvalEvents, approvals } from '../../schema/db/approvals.ts';
import type { Approval } from '../../schema/operations/approvals.ts';
import { Refusal } from '../../schema/operations/refusal.ts';
import type { ApprovalRef } from '../../schema/temporal/workflows.ts';
import type { ApprovalAction } from '../../schema/words.ts';
import type { Call } from '../access/call.ts';
import { listMembers, type MemberRow } from '../access/members.ts';
import { isDone, openSeats } from './seats.ts';

/** A transaction, whether a member's or a workflow's. */
export type Acting = Pick<Call, 'db' | 'afterCommit'>;

export interface Found extends ApprovalRow {
  tenant: string;
  author: string;
}

export function selectApprovals(db: Db, where?: SQL) {
  return db
    .select({ ...getTableColumns(approvals), tenant: tenants.name, author: members.name })
    .from(approvals)
    .innerJoin(tenants, eq(tenants.id, approvals.tenantId))
    .innerJoin(members, eq(members.id, approvals.authorId))
    .where(where);
}

export async function ownApproval({ db, member }: Call, id: string): Promise<Found> {
  const [found] = await selectApprovals(db, and(eq(approvals.id, id), eq(approvals.tenantId, member.tenantId)));
  if (!found) throw new Refusal('not-found', `There is no approval ${id}.`);
  return found;
}

/** A decision changes what is in force, so it takes the lock that `apply` takes. */
export function lockConfiguration(tx: Db, tenantId: string): Promise<void> {
  return lock(tx, `configuration:${tenantId}`);
}

export function refOf({ id: approvalId, tenant, kind, name, version, planId }: Found): ApprovalRef {
  const rule = kind === 'rule' || kind === 'plan' ? name : undefined;
  return { approvalId, tenant, kind, name, version, rule, planId: planId ?? undefined };
}

export function titleOf({ kind, name, version }: ApprovalRow): string {
  return kind === 'plan' ? `a plan of the rule ${name}` : `the ${kind} ${name}, version ${version}`;
}

export async function record(
  db: Db,
  { id: approvalId, tenantId }: ApprovalRow,
  actor: string,
  action: ApprovalAction,
  detail?: string,
): Promise<void> {
  await db.insert(approvalEvents).values({ tenantId, approvalId, actor, action, detail });
}

/** Stores a change, and has the workflow look at it. */
export async function change(
  { db, afterCommit }: Acting,
  found: Found,
  fields: Partial<ApprovalRow> = {},
): Promise<Found> {
  await db
    .update(approvals)
    .set({ ...fields, lookAt: new Date() })
    .where(eq(approvals.id, found.id));
  afterCommit(({ temporal }) => temporal.wake('approval', refOf(found)));
  return { ...found, ...fields };
}

/** What is the same for all of a tenant's approvals, read once. */
export interface Company {
  members: MemberRow[];
  /** Of the approvals that others need. */
  pending: Set<string>;
}

export async function readCompany(db: Db, tenantId: string, found: ApprovalRow[]): Promise<Company> {
  const needed = [...new Set(found.flatMap(({ needs }) => needs))];
  const pending =
    needed.length === 0
      ? []
      : await db
          .select({ id: approvals.id })
          .from(approvals)
          .where(and(anyOf(approvals.id, needed), eq(approvals.state, 'pending')));
  return { members: await listMembers(db, tenantId), pending: new Set(pending.map(({ id }) => id)) };
}

/** Its author, or the admins where that one has left, can no longer edit, or is the platform operator. */
export function owners({ authorId }: ApprovalRow, members: MemberRow[]): MemberRow[] {
  const author = members.filter(({ id, role }) => id === authorId && role !== 'viewer');
  return author.length > 0 ? author : members.filter(({ role }) => role === 'admin');
}

export function isBlocked({ needs }: ApprovalRow, { pending }: Company): boolean {
  return needs.some((id) => pending.has(id));
}

export function waitingFor(row: ApprovalRow, company: Company): MemberRow[] {
  if (row.state !== 'pending' || isBlocked(row, company)) return [];
  if (row.groups.every(isDone)) return owners(row, company.members);
  return [...new Set(openSeats(row, company.members).flatMap(({ eligible }) => eligible))];
}

export function present(found: Found, company: Company): Approval {
  const { id, kind, name, version, state, cause, author, decidedBy, reason } = found;
  const { rule, planId: plan } = refOf(found);
  return {
    ...{ id, kind, name, rule, plan, version, state, cause, author, decidedBy, reason },
    waitingFor: waitingFor(found, company).map((member) => member.name),
    needs: found.needs.filter((needed) => company.pending.has(needed)),
    createdAt: found.createdAt.toISOString(),
    expiresAt: found.expiresAt.toISOString(),
  };
}
