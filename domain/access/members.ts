import { hash, randomBytes } from 'node:crypto';
import { and, eq, isNull } from 'drizzle-orm';
import { type Db, lock, one } from '../../infra/clients/postgres.ts';
import { members, tenants, tokens } from '../../schema/db/access.ts';
import { Refusal } from '../../schema/operations/refusal.ts';
import type { Call, Member } from './call.ts';

type NewMember = Omit<Member, 'id'>;

/** Creates a tenant with one admin, and returns that member's token. */
export function createTenant(db: Db, name: string, admin: Pick<Member, 'name' | 'operator'>): Promise<string> {
  return db.transaction(async (tx) => {
    const [tenant] = await tx.insert(tenants).values({ name }).onConflictDoNothing().returning();
    if (!tenant) throw new Refusal('conflict', `The tenant ${name} exists already.`);
    return addMember(tx, { ...admin, tenantId: tenant.id, role: 'admin' });
  });
}

/** Returns the member's token. Only its hash is kept. */
export async function addMember(db: Db, member: NewMember): Promise<string> {
  const [added] = await db.insert(members).values(member).onConflictDoNothing().returning();
  if (!added) throw new Refusal('conflict', `There is a member named ${member.name} already.`);
  const token = `fanfare_${randomBytes(32).toString('base64url')}`;
  await db.insert(tokens).values({ hash: hash('sha256', token), tenantId: member.tenantId, memberId: added.id });
  return token;
}

export async function authenticate(db: Db, token: string): Promise<Member> {
  const [found] = await db
    .select({ member: members })
    .from(tokens)
    .innerJoin(members, eq(members.id, tokens.memberId))
    .where(and(eq(tokens.hash, hash('sha256', token)), isNull(members.removedAt)));
  if (!found) throw new Refusal('unauthenticated', 'The bearer token is missing, unknown or revoked.');
  return found.member;
}

export function listMembers(db: Db, tenantId: string): Promise<Member[]> {
  return db
    .select()
    .from(members)
    .where(and(eq(members.tenantId, tenantId), isNull(members.removedAt)))
    .orderBy(members.name);
}

export async function removeMember({ db, member: caller }: Call, name: string): Promise<Member> {
  await lock(db, `members:${caller.tenantId}`);
  const present = await listMembers(db, caller.tenantId);
  const member = present.find((candidate) => candidate.name === name);
  if (!member) throw new Refusal('not-found', `There is no member named ${name}.`);
  if (member.operator) throw new Refusal('forbidden', "The platform operator can't be removed.");
  if (!present.some((other) => other !== member && other.role === 'admin')) {
    throw new Refusal('conflict', `${name} is the tenant's last admin.`);
  }
  return one(db.update(members).set({ removedAt: new Date() }).where(eq(members.id, member.id)).returning());
}
