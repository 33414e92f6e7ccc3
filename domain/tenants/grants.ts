// What the platform operator lets a tenant use. Where a list is left out, there is no limit.
import { eq } from 'drizzle-orm';
import { type Db, one } from '../../infra/clients/postgres.ts';
import { type Grants, tenants } from '../../schema/db/access.ts';
import { Refusal } from '../../schema/operations/refusal.ts';
import { type Condition, testsOf } from '../../schema/operations/specs/condition.ts';

export async function readGrants(db: Db, tenantId: string): Promise<Grants> {
  return (await one(db.select({ grants: tenants.grants }).from(tenants).where(eq(tenants.id, tenantId)))).grants;
}

/** Names the value if it isn't granted. Having none is always allowed. */
export function ungranted(grants: Grants, kind: keyof Grants, value?: string): string | undefined {
  const granted: string[] | undefined = grants[kind];
  if (!value || !granted || granted.some((name) => name.toLowerCase() === value.toLowerCase())) return undefined;
  return `the ${kind.slice(0, -1)} ${value} is not granted to this tenant`;
}

export function requireGranted(grants: Grants, kind: keyof Grants, value?: string): void {
  const problem = ungranted(grants, kind, value);
  if (problem) throw new Refusal('forbidden', `${problem}.`);
}

export function requireGrantedTags(grants: Grants, condition?: Condition): void {
  for (const test of condition ? testsOf(condition) : [])
    if ('tag' in test) requireGranted(grants, 'tags', test.tag.trim());
}
