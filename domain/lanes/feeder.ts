// Everything that waits is a batch with a due time in the ledger, and this is the one place that
// puts batches in a lane. It keeps only a few there at a time, so a huge task never blocks a
// small one, and a pause leaves nothing parked in Kafka.
import { interval } from '../../infra/clients/postgres.ts';
import type { Platform } from '../../infra/platform.ts';
import type { BatchHeaders } from '../../schema/kafka/records.ts';
import { type Lane, laneTopic } from '../../schema/kafka/topics.ts';
import { type Place, readContent } from '../audiences/shards.ts';
import { actIfFileIsLost } from '../tasks/lost-files.ts';
import { batchRecord } from './batch-record.ts';

/** How much a lane holds. */
export interface Window {
  batches: number;
  /** Of a whole batch. One of direct messages or fallbacks counts for its part of that. */
  rows: number;
  /** However small they are. */
  mostBatches: number;
}

/**
 * Whether batch `b` of task `t` should be fed to this provider. Those that will never be sent go at once, to get their outcome.
 * While a provider is down, the backup takes its batches, and it gets them too only when it is time for a probe.
 */
export const feedableTo = (provider: string): string => `
  b.task_id = t.id
  and b.due_at <= case
    when t.in_doubt or t.state in ('stopped', 'expired', 'failed') then 'infinity'::timestamptz
    when t.state = 'sending' and t.send_by > now() then now()
  end
  and (b.fed_until is null or greatest(b.fed_until, b.lease_until) < now())
  and case
    when b.bound_to is not null or t.backup_id is null or t.state <> 'sending' or t.in_doubt
      then coalesce(b.bound_to, b.provider_id) = ${provider}
    when b.provider_id = ${provider}
      then b.provider_id not in (select provider_id from provider_health where down and held_until > now())
    else t.backup_id = ${provider} and b.provider_id in (select provider_id from provider_health where down)
  end`;

export const underWayTo = (provider: string): string =>
  `b.task_id = t.id and b.fed_until is not null and greatest(b.fed_until, b.lease_until) >= now() and b.fed_to = ${provider}`;

const SIZE =
  'case when b.lines is null then 1 else least(1, greatest(cardinality(b.lines) / $6::float, $3::float / $7)) end';

const FEED = `
  with active as (
    select t.id, t.state, t.send_by, t.in_doubt, t.priority, t.paced, t.backup_id, t.direct or t.source_id is not null as inline, (
      select coalesce(sum(${SIZE}), 0) from batches b
      where ${underWayTo('$2')}
    ) as under_way
    from tasks t
    where t.tenant_id = $1 and $2 = any(t.provider_ids) and t.direct = $5 and t.closed_at is null and t.audience is not null
  ), due as (
    select t.*, exists (select from batches b where ${feedableTo('$2')}) as feedable from active t
  ), hungry as (
    select *, greatest(0, ceil($3::float / count(*) over ()) - under_way) as room from due
    where (under_way > 0 or feedable) and (state <> 'sending' or priority >= all(select priority from due where feedable and not paced))
  ), next as (
    select b.id, sum(b.size) over (partition by t.id order by b.due_at, b.id) - b.size < t.room as fits
    from hungry t cross join lateral (
      select b.id, b.due_at, ${SIZE} as size from batches b where ${feedableTo('$2')}
      order by b.due_at, b.id
      limit ceil(t.room * case when t.inline then $7 / $3::float else 1 end)
      for no key update skip locked
    ) b
  )
  update batches set fed_until = now() + $4, fed_to = $2
  -- A batch that is fed twice does no harm, so this needn't wait for the disk.
  where id = any(array(select id from next where fits)) and set_config('synchronous_commit', 'off', true) = 'off'
  returning id, task_id, key, start, length, rows, (select traceparent from tasks where id = task_id)`;

export interface Fed extends Place {
  id: string;
  task_id: string;
  traceparent: string;
}

/** Tops the lane up to its window, shared among its tasks of the highest priority that has work. A batch that is lost is fed again after a lease. */
export async function feed(platform: Platform, lane: Lane, window: Window): Promise<void> {
  const values = [
    lane.tenantId,
    lane.providerId,
    window.batches,
    interval(platform.settings.FANFARE_LEASE),
    lane.direct,
    window.rows,
    window.mostBatches,
  ];
  await publishBatches(
    platform,
    lane,
    (await platform.pool.query<Fed>({ name: 'feed-lane', text: FEED, values })).rows,
  );
}

export async function publishBatches(platform: Platform, lane: Lane, batches: Fed[]): Promise<void> {
  const { store, kafka, tracing, log } = platform;
  const records = await Promise.all(
    batches.map(async (batch) => {
      const { id, task_id: task, key, start } = batch;
      const span = tracing.start('feed batch', { 'fanfare.task': task, 'fanfare.batch': id }, batch.traceparent);
      const { traceparent } = span;
      const headers: BatchHeaders = { batch: id, place: `${key}@${start}`, task, tenant: lane.tenantId, traceparent };
      try {
        return [batchRecord(headers, await readContent(store, batch))];
      } catch (err) {
        log.error({ err, task, batch: id }, "A batch can't be read from the store");
        await actIfFileIsLost(platform, task, err);
        return [];
      } finally {
        span.end();
      }
    }),
  );
  if (records.flat().length > 0) await kafka.publish(laneTopic(lane), records.flat());
}
