import { and, eq, type SQL, sql } from 'drizzle-orm';
import { anyOf, type Db } from '../../infra/clients/postgres.ts';
import { consents } from '../../schema/db/people.ts';
import type { CheckedInput, Output } from '../../schema/operations/index.ts';
import type { Call } from '../access/call.ts';
import type { Scope } from './suppressions.ts';

export interface Consent {
  address: string;
  givenAt: string;
}

function among({ tenantId, channel }: Scope, addresses: string[]): SQL | undefined {
  return and(eq(consents.tenantId, tenantId), eq(consents.channel, channel), anyOf(consents.address, addresses));
}

/** The first record of an address stands. Returns how many are new. */
export async function recordConsents(
  db: Db,
  { tenantId, channel }: Scope,
  source: string,
  given: Consent[],
): Promise<number> {
  const { rowCount } = await db.execute(sql`
    insert into consents (tenant_id, channel, address, source, given_at)
    select ${tenantId}, ${channel}, address, ${source}, "givenAt"
    from json_to_recordset(${JSON.stringify(given)}) as g(address text, "givenAt" timestamptz) order by address
    on conflict do nothing`);
  return rowCount ?? 0;
}

export async function deleteConsents(db: Db, scope: Scope, addresses: string[]): Promise<number> {
  return (await db.delete(consents).where(among(scope, addresses))).rowCount ?? 0;
}

export async function withoutConsent(db: Db, scope: Scope, addresses: string[]): Promise<Set<string>> {
  const [found] = await db
    .select({ addresses: sql<string | null>`string_agg(address, e'\n')` })
    .from(consents)
    .where(among(scope, addresses));
  return new Set(addresses).difference(new Set(found?.addresses?.split('\n')));
}

export async function listConsents(
  { reports, member }: Call,
  { channel, limit, offset }: CheckedInput<'consents.list'>,
): Promise<Output<'consents.list'>> {
  const found = await reports
    .select()
    .from(consents)
    .where(and(eq(consents.tenantId, member.tenantId), channel && eq(consents.channel, channel)))
    .orderBy(consents.address, consents.channel)
    .limit(limit)
    .offset(offset);
  return found.map((row) => ({ ...row, givenAt: row.givenAt.toISOString() }));
}
