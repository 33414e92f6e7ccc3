import { interval } from '../../infra/clients/postgres.ts';
import type { Platform } from '../../infra/platform.ts';
import type { ProviderSpec } from '../../schema/db/configuration.ts';
import { LANE_PARTITIONS, type Lane } from '../../schema/kafka/topics.ts';
import { FEEDABLE } from './feeder.ts';

export interface OpenLane extends Lane {
  spec: ProviderSpec;
  /** It has a batch to feed. */
  hungry: boolean;
}

const OPEN_LANES = `
  select t.tenant_id as "tenantId", p.id as "providerId", p.spec,
    bool_or(t.closed_at is null and exists (select from batches b where ${FEEDABLE})) as hungry
  from tasks t join providers p on p.id = t.provider_id
  where (t.closed_at is null and (t.send_at < now() + $1 or t.in_doubt)) or t.closed_at > now() - $2::interval
  group by t.tenant_id, p.id`;

/** A lane is open from when a task of it is prepared until a while after the last has closed. */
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

/** How many processes work for a provider, and how much of its concurrency is this one's. */
export function shareOf({ providerId, spec }: OpenLane, { index, of }: Rank): { processes: number; slots: number } {
  const processes = Math.min(of, LANE_PARTITIONS, spec.concurrency);
  // Turned by the provider's id, so that the same processes aren't first for every provider.
  const place = (index + Number.parseInt(providerId.slice(0, 4), 16)) % of;
  return { processes, slots: place < processes ? Math.floor((spec.concurrency + place) / processes) : 0 };
}
