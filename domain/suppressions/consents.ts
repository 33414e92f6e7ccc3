import { and, eq, type SQL, sql } from 'drizzle-orm';
import { anyOf, type Db } from '../../infra/clients/postgres.ts';
import { consents } from '../../schema/db/people.ts';
import type { CheckedInput, Output } from '../../schema/operations/index.ts';
import type { Call } from '../access/call.ts';
import { addressHash } from '../audiences/addresses.ts';
import type { Scope } from './suppressions.ts';

export interface Consent {
  address: string;
  givenAt: string;
}

export function consentsOf(tenantId: string, addresses: string[]): SQL | undefined {
  return and(
    anyOf(consents.addressHash, addresses.map(addressHash)),
    anyOf(consents.address, addresses),
    eq(consents.tenantId, tenantId),
  );
}

/** The first record of an address stands. Returns how many are new. */
export async function recordConsents(
  db: Db,
  { tenantId, channel }: Scope,
  source: string,
  given: Consent[],
): Promise<number> {
  const hashed = given.map((consent) => ({
    address: consent.address,
    givenAt: new Date(consent.givenAt),
    hash: addressHash(consent.address),
  }));
  const { rowCount } = await db.execute(sql`
    insert into consents (tenant_id, channel, address, address_hash, source, given_at)
    select ${tenantId}, ${channel}, address, hash, ${source}, "givenAt"
    from json_to_recordset(${JSON.stringify(hashed)}) as g(address text, hash int, "givenAt" timestamptz) order by hash, address
    on conflict do nothing`);
  return rowCount ?? 0;
}

export async function deleteConsents(db: Db, scope: Scope, addresses: string[]): Promise<number> {
  return (
    (await db.delete(consents).where(and(consentsOf(scope.tenantId, addresses), eq(consents.channel, scope.channel))))
      .rowCount ?? 0
  );
}

/** Those of the addresses that have a record, and perhaps others that share a hash with one.
 * The range is for the planner, which just after an import would read the whole table for a list alone. */
export async function findConsents(db: Db, { tenantId, channel }: Scope, addresses: string[]): Promise<Set<string>> {
  const hashes = Int32Array.from(addresses, addressHash).sort();
  const { rows } = await db.execute<{ found: string | null }>(sql`
    select string_agg(address, e'\n') as found from consents
    where address_hash = any(${`{${hashes}}`}::int[]) and address_hash between ${hashes[0]} and ${hashes.at(-1)}
      and tenant_id = ${tenantId} and channel = ${channel}`);
  return new Set(rows[0]?.found?.split('\n'));
}

export async function listConsents(
  { reports, member }: Call,
  { channel, limit, offset }: CheckedInput<'consents.list'>,
): Promise<Output<'consents.list'>> {
  const found = await reports
    .select()
    .from(consents)
    .where(and(eq(consents.tenantId, member.tenantId), channel && eq(consents.channel, channel)))
    .orderBy(consents.addressHash, consents.address, consents.channel)
    .limit(limit)
    .offset(offset);
  return found.map((row) => ({ ...row, givenAt: row.givenAt.toISOString() }));
}
