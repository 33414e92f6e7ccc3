import { interval } from '../../infra/clients/postgres.ts';
import type { Platform } from '../../infra/platform.ts';
import type { ProviderSpec } from '../../schema/db/configuration.ts';
import { LANE_PARTITIONS, type Lane } from '../../schema/kafka/topics.ts';
import { feedableTo, underWayTo } from './feeder.ts';

export interface OpenLane extends Required<Lane> {
  spec: Pick<ProviderSpec, 'name' | 'type' | 'rate' | 'concurrency' | 'batchSize'>;
  version: number;
  heldUntil: Date | null;
  down: boolean;
  /** It has a batch to feed. */
  hungry: boolean;
  /** One of the tasks that have one has none under way, or has small batches. */
  urgent: boolean;
  /** Batches. */
  underWay: number;
}

const OPEN_LANES = `
  with used as (
    select t.tenant_id, lane.provider_id, t.direct,
      t.closed_at is null and exists (select from batches b where ${feedableTo('lane.provider_id')}) as hungry,
      t.direct or t.source_id is not null as inline, (
        select count(*) from batches b where t.closed_at is null and ${underWayTo('lane.provider_id')}) as under_way
    from tasks t, unnest(t.provider_ids) lane(provider_id)
    where (t.closed_at is null and (t.send_at < now() + $1 or t.in_doubt)) or t.closed_at > now() - $2::interval
    union all
    select d.tenant_id, pinned.value::uuid, true, false, true, 0
    from definitions d join versions v on v.definition_id = d.id and v.version = d.approved_version,
      jsonb_each_text(v.pins -> 'providers') pinned
    where d.kind = 'rules' and d.name like 'scene.%'
  ), open as (
    select tenant_id, provider_id, direct, bool_or(hungry) as hungry, bool_or(hungry and (inline or under_way = 0)) as urgent,
      sum(under_way)::int as under_way
    from used group by 1, 2, 3
  )
  select tenant_id as "tenantId", provider_id as "providerId", direct, hungry, urgent, under_way as "underWay", p.version,
    jsonb_build_object('name', p.name, 'type', p.spec -> 'type', 'rate', p.spec -> 'rate', 'concurrency', p.spec -> 'concurrency',
      'batchSize', p.spec -> 'batchSize') as spec,
    coalesce(partitions, ${LANE_PARTITIONS}) as partitions, held_until as "heldUntil", coalesce(down, false) as down
  from open join providers p on p.id = provider_id
  left join lanes using (tenant_id, provider_id, direct) left join provider_health using (provider_id)`;

/** A lane is open from when a task of it is prepared until a while after the last has closed. A direct one is while a scene uses it. */
export async function openLanes({ pool, settings }: Platform): Promise<OpenLane[]> {
  const values = [interval(settings.FANFARE_PREPARE_AHEAD), interval(settings.FANFARE_LANE_IDLE)];
  return (await pool.query<OpenLane>({ name: 'open-lanes', text: OPEN_LANES, values })).rows;
}

/** This process's place among the pipeline processes that are alive. */
export interface Rank {
  index: number;
  of: number;
}

export async function announcePipeline({ pool, settings }: Platform, id: string): Promise<Rank> {
  const { rows } = await pool.query<{ id: string }>(
    `with seen as (insert into pipelines values ($1, now()) on conflict (id) do update set seen_at = now()),
       up as (insert into uptime values (now()) on conflict do nothing),
       gone as (delete from pipelines where id <> $1 and seen_at < now() - $2::interval)
     select id from pipelines where seen_at >= now() - $2::interval union select $1 order by id`,
    [id, interval(settings.FANFARE_LEASE)],
  );
  return { index: rows.findIndex((row) => row.id === id), of: rows.length };
}

export async function retirePipeline({ pool }: Platform, id: string): Promise<void> {
  await pool.query('delete from pipelines where id = $1', [id]);
}

/** How many processes work for a provider, and how much of its concurrency is this one's. Takes the provider's lane with the most partitions. */
export function partOf(
  { providerId, spec, partitions }: OpenLane,
  { index, of }: Rank,
): { processes: number; place: number; slots: number } {
  const processes = Math.min(of, partitions, spec.concurrency);
  // Turned by the provider's id, so that the same processes aren't first for every provider.
  const place = (index + Number.parseInt(providerId.slice(0, 4), 16)) % of;
  return { processes, place, slots: place < processes ? Math.floor((spec.concurrency + place) / processes) : 0 };
}
