import type { Db } from '../../infra/clients/postgres.ts';
import type { Group } from '../../schema/db/approvals.ts';
import { toMilliseconds } from '../../schema/duration.ts';
import type { Spec } from '../../schema/operations/kinds.ts';
import { Refusal } from '../../schema/operations/refusal.ts';
import type { ApprovalKind } from '../../schema/words.ts';
import type { Call } from '../access/call.ts';
import { listMembers } from '../access/members.ts';
import { latestVersions } from '../configuration/definitions.ts';
import { deciders } from './seats.ts';

export type ApprovalPolicy = Spec<'approvalPolicies'>;
export type ApprovalPolicies = Partial<Record<ApprovalKind, ApprovalPolicy>>;

const ANY_APPROVER: ApprovalPolicy['groups'] & {} = [{ name: 'approvers', step: 1, needs: 'any' }];

export async function readApprovalPolicies(db: Db, tenantId: string): Promise<ApprovalPolicies> {
  const found = await latestVersions(db, tenantId, 'approvalPolicies');
  return Object.fromEntries([...found].map(([name, { spec }]) => [name, spec]));
}

export async function checkApprovalPolicy(policy: ApprovalPolicy, { db, member }: Call): Promise<void> {
  const { name: kind, groups = [], always, above, deadline } = policy;
  const able = deciders({ authors: [] }, await listMembers(db, member.tenantId)).map(({ name }) => name);
  const stranger = groups.flatMap(({ approvers = [] }) => approvers).find((name) => !able.includes(name));
  const faults: [unknown, string][] = [
    [stranger, `${stranger} is not a member with the role approver or admin`],
    [new Set(groups.map(({ name }) => name)).size < groups.length, 'it names a group twice'],
    [
      groups.some(({ needs, approvers }) => needs === 'all' && !approvers),
      'a group that needs all must list its approvers',
    ],
    [kind !== 'plan' && (always !== undefined || above), 'always and above are for the policy named plan'],
    [deadline && toMilliseconds(deadline) > toMilliseconds('365d'), 'deadline can be at most 365d'],
  ];
  const fault = faults.find(([found]) => found);
  if (fault) throw new Refusal('invalid', `${fault[1]}.`);
}

/** An author's seat is left out where others sit beside them. One who sits alone has an admin stand in. */
export function groupsOf(policy: Pick<ApprovalPolicy, 'groups'>, authorNames: string[]): Group[] {
  return (policy.groups ?? ANY_APPROVER).map(({ approvers, ...group }) => {
    const named = [...new Set(approvers)];
    const others = named.filter((name) => !authorNames.includes(name));
    return { ...group, seats: approvers ? (others.length > 0 ? others : named).map((member) => ({ member })) : [{}] };
  });
}

/** The steps of one policy, and then those of another. */
export function joinGroups(
  { groups: first = ANY_APPROVER, webhook }: ApprovalPolicy,
  then?: ApprovalPolicy,
): ApprovalPolicy['groups'] {
  const last = Math.max(...first.map(({ step }) => step));
  return [
    ...first.map((group) => ({ webhook, ...group })),
    ...(then?.groups ?? ANY_APPROVER).map((group) => ({ ...group, step: last + group.step })),
  ];
}
