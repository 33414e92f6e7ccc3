import { and, eq, type SQL, sql } from 'drizzle-orm';
import type { Db } from '../../infra/clients/postgres.ts';
import { suppressions } from '../../schema/db/configuration.ts';
import type { SuppressionRecord } from '../../schema/kafka/records.ts';
import type { CheckedInput, Output } from '../../schema/operations/index.ts';
import { Refusal } from '../../schema/operations/refusal.ts';
import type { Channel } from '../../schema/words.ts';
import type { Call } from '../access/call.ts';
import { normaliseAddress } from '../audiences/addresses.ts';

type Reason = typeof suppressions.$inferSelect.reason;

export interface Scope {
  tenantId: string;
  channel: Channel;
}

function among({ tenantId, channel }: Scope, addresses: string[]) {
  return and(
    eq(suppressions.tenantId, tenantId),
    eq(suppressions.channel, channel),
    sql`${suppressions.address} = any(${sql.param(addresses)})`,
  );
}

/** Refuses the lot if one is wrong: an opt-out stored under a misspelling would protect nobody. */
export function normaliseAll(channel: Channel, typed: string[]): string[] {
  return typed.map((text) => {
    const address = normaliseAddress(channel, text.trim());
    if (typeof address === 'string') return address;
    throw new Refusal('invalid', `${text} can't be used: ${address.problem}.`);
  });
}

/** Takes normalised addresses, and returns how many were new. An opt-out outranks any other reason. */
export async function suppress(
  db: Db,
  { tenantId, channel }: Scope,
  addresses: string[],
  reason: Reason,
): Promise<number> {
  const change = sql`
    insert into suppressions (tenant_id, channel, address, reason)
    select ${tenantId}, ${channel}, address, ${reason} from unnest(${sql.param([...new Set(addresses)])}::text[]) address order by address
    on conflict (tenant_id, channel, address) do update set reason = excluded.reason, created_at = now()
    where excluded.reason = 'opted-out' and suppressions.reason <> 'opted-out'`;
  return withEvents(db, { tenantId, channel }, change, reason);
}

export function unsuppress(db: Db, scope: Scope, addresses: string[]): Promise<number> {
  return withEvents(db, scope, sql`delete from suppressions where ${among(scope, addresses)}`, null);
}

/** Makes a change and, in the same statement, the records that take it to Kafka. Returns how many addresses it touched. */
async function withEvents(db: Db, { tenantId, channel }: Scope, change: SQL, reason: Reason | null): Promise<number> {
  const head: Omit<SuppressionRecord, 'addresses'> = { tenantId, channel, reason, at: new Date().toISOString() };
  const { rows } = await db.execute<{ count: number }>(sql`
    with changed as (${change} returning address), events as (
      insert into suppression_events (tenant_id, record)
      select ${tenantId}, ${JSON.stringify(head)}::jsonb || jsonb_build_object('addresses', jsonb_agg(address))
      from (select address, row_number() over () / 1000 as page from changed) paged group by page
    )
    select count(*)::int from changed`);
  return rows[0]?.count ?? 0;
}

export async function findSuppressed(db: Db, scope: Scope, addresses: string[]): Promise<Map<string, Reason>> {
  const found = await db
    .select({ address: suppressions.address, reason: suppressions.reason })
    .from(suppressions)
    .where(among(scope, addresses));
  return new Map(found.map(({ address, reason }) => [address, reason]));
}

export async function listSuppressions(
  { reports, member }: Call,
  { channel, limit, offset }: CheckedInput<'suppressions.list'>,
): Promise<Output<'suppressions.list'>> {
  const found = await reports
    .select()
    .from(suppressions)
    .where(and(eq(suppressions.tenantId, member.tenantId), channel && eq(suppressions.channel, channel)))
    .orderBy(suppressions.channel, suppressions.address)
    .limit(limit)
    .offset(offset);
  return found.map((row) => ({ ...row, createdAt: row.createdAt.toISOString() }));
}
