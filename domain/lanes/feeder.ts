// Everything that waits is a batch with a due time in the ledger, and this is the one place that
// puts batches in a lane. It keeps only a few there at a time, so a huge task never blocks a
// small one, and a pause leaves nothing parked in Kafka.
import { interval } from '../../infra/clients/postgres.ts';
import type { Platform } from '../../infra/platform.ts';
import type { BatchHeaders } from '../../schema/kafka/records.ts';
import { type Lane, laneTopic } from '../../schema/kafka/topics.ts';
import { actIfFileIsLost } from '../tasks/lost-files.ts';
import { batchRecord } from './batch-record.ts';

/** Whether batch `b` of task `t` should be fed. Those that will never be sent go at once, to get their outcome. */
export const FEEDABLE = `
  b.task_id = t.id
  and b.due_at <= case
    when t.in_doubt or t.state in ('stopped', 'expired', 'failed') then 'infinity'::timestamptz
    when t.state = 'sending' and t.send_by > now() then now()
  end
  and (b.fed_until is null or greatest(b.fed_until, b.lease_until) < now())`;

const FEED = `
  with active as (
    select t.id, t.state, t.send_by, t.in_doubt, t.priority, (
      select count(*) from batches b
      where b.task_id = t.id and b.fed_until is not null and greatest(b.fed_until, b.lease_until) >= now()
    ) as under_way
    from tasks t
    where t.tenant_id = $1 and t.provider_id = $2 and t.closed_at is null and t.audience is not null
  ), due as (
    select t.*, exists (select from batches b where ${FEEDABLE}) as feedable from active t
  ), hungry as (
    select * from due
    where (under_way > 0 or feedable) and (state <> 'sending' or priority >= all(select priority from due where feedable))
  ), chosen as (
    select next.id from hungry t cross join lateral (
      select b.id from batches b where ${FEEDABLE}
      order by b.due_at, b.id
      limit greatest(0, ceil($3::float / (select count(*) from hungry)) - t.under_way)
      for no key update skip locked
    ) next
  )
  update batches set fed_until = now() + $4 where id = any(array(select id from chosen))
  returning id, task_id, key, start, length`;

interface Fed {
  id: string;
  task_id: string;
  key: string;
  start: number;
  length: number;
}

/** Tops the lane up to `window` batches, shared among its tasks of the highest priority that has work. A batch that is lost is fed again after a lease. */
export async function feed(platform: Platform, lane: Lane, window: number): Promise<void> {
  const { pool, store, kafka, tracing, settings, log } = platform;
  const values = [lane.tenantId, lane.providerId, window, interval(settings.FANFARE_LEASE)];
  const { rows } = await pool.query<Fed>({ name: 'feed-lane', text: FEED, values });
  const records = await Promise.all(
    rows.map(async ({ id, task_id: task, key, start, length }) => {
      const span = tracing.start('feed batch', { 'fanfare.task': task, 'fanfare.batch': id });
      const { traceparent } = span;
      const headers: BatchHeaders = { batch: id, place: `${key}@${start}`, task, tenant: lane.tenantId, traceparent };
      try {
        return [batchRecord(headers, await store.read(key, start, length))];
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
