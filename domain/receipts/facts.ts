import { type SQL, sql } from 'drizzle-orm';
import { LRUCache } from 'lru-cache';
import type { Db } from '../../infra/clients/postgres.ts';
import type { Send } from '../../schema/operations/specs/rule.ts';
import type { Channel } from '../../schema/words.ts';
import { getVersion } from '../configuration/definitions.ts';
import { legOn } from '../rules/sends.ts';
import type { Fact } from './steps.ts';

export interface Place {
  batchId: number;
  line: number;
}

export function keyOf({ batchId, line }: Place): string {
  return `${batchId}.${line}`;
}

const tracks = new LRUCache<string, NonNullable<Send['track']>>({ max: 1000 });

/** What a version of a rule tracks by itself on a channel. */
export async function trackOf(db: Db, versionId: string, channel: Channel): Promise<Send['track']> {
  const track =
    tracks.get(versionId + channel) ?? legOn((await getVersion(db, 'rules', versionId)).spec, channel)?.track ?? [];
  tracks.set(versionId + channel, track);
  return track;
}

/** By message, oldest first. */
export function factsOf(db: Db, places: Place[]): Promise<Map<string, Fact[]>> {
  const [batchIds, lines] = [places.map(({ batchId }) => batchId), places.map(({ line }) => line)];
  return read(
    db,
    sql`unnest(${sql.param(batchIds)}::bigint[], ${sql.param(lines)}::int[]) p(batch, number)
      cross join lateral (select * from receipts where batch_id = batch and line = number offset 0) r`,
  );
}

export function factsOfBatches(db: Db, batchIds: number[]): Promise<Map<string, Fact[]>> {
  return read(db, sql`receipts where batch_id = any(${sql.param(batchIds)}::bigint[])`);
}

async function read(db: Db, from: SQL): Promise<Map<string, Fact[]>> {
  type Row = [key: string, Fact['type'], own: boolean, mark: string, at: number, detail: string | null];
  const { rows } = await db.execute<{ found: Row[] | null }>(sql`
    select json_agg(json_build_array(batch_id || '.' || line, type, own, mark, date_part('epoch', at) * 1000, detail) order by at) as found
    from ${from}`);
  const facts = new Map<string, Fact[]>();
  for (const [key, type, own, mark, at, detail] of rows[0]?.found ?? []) {
    const known = facts.get(key) ?? [];
    if (known.push({ type, own, mark, at, detail }) === 1) facts.set(key, known);
  }
  return facts;
}

/** A link's fetch keeps its latest time, by which the next burst is known. */
export async function storeFacts(db: Db, all: (Place & { tenantId: string; fact: Fact })[]): Promise<void> {
  if (all.length === 0) return;
  const column = (value: (one: (typeof all)[number]) => unknown) => sql.param(all.map(value));
  await db.execute(sql`
    insert into receipts
    select batch_id, to_timestamp(at / 1000), tenant_id, line, own, type, mark, detail from unnest(
      ${column(({ batchId }) => batchId)}::bigint[], ${column(({ fact }) => fact.at)}::float8[],
      ${column(({ tenantId }) => tenantId)}::uuid[], ${column(({ line }) => line)}::int[],
      ${column(({ fact }) => fact.own)}::boolean[], ${column(({ fact }) => fact.type)}::text[],
      ${column(({ fact }) => fact.mark)}::text[], ${column(({ fact }) => fact.detail)}::text[]
    ) given(batch_id, at, tenant_id, line, own, type, mark, detail)
    on conflict (batch_id, line, type, own, mark) do update set at = excluded.at`);
}
