import { interval } from '../../infra/clients/postgres.ts';
import type { Platform } from '../../infra/platform.ts';
import { detailsTopic } from '../../schema/kafka/topics.ts';

/** Bounds what a slow recorder has to read twice. */
const MAX_UNRECORDED = 64;

const WAIT_MS = { busy: 100, usual: 200, idle: 600 };
const IDLE_AFTER_MS = 10_000;

const PUBLISH = `
  update outcomes set published_at = now()
  where (batch_id, number) in (
    select batch_id, number from outcomes
    where published_at is null or published_at < now() - $1::interval
    order by batch_id, number
    limit greatest(0, ${MAX_UNRECORDED} - (select count(*) from outcomes where published_at >= now() - $1::interval))
    for update skip locked)
  returning batch_id, traceparent, record`;

/** Gives a step that says how long to wait before the next. */
export function createRelay(platform: Platform): () => Promise<number> {
  let lastAt = performance.now();
  return async () => {
    const count = await relayOutcomes(platform);
    if (count > 0) lastAt = performance.now();
    if (count >= MAX_UNRECORDED / 3) return WAIT_MS.busy;
    return performance.now() - lastAt < IDLE_AFTER_MS ? WAIT_MS.usual : WAIT_MS.idle;
  };
}

/** Publishes outcome records, and again after a lease until the recorder has deleted them. */
async function relayOutcomes({ pool, kafka, settings }: Platform): Promise<number> {
  const { rows } = await pool.query<{ batch_id: string; traceparent: string; record: string }>({
    name: 'publish-outcomes',
    text: PUBLISH,
    values: [interval(settings.FANFARE_LEASE)],
  });
  // One key puts them in one partition, so that a recorder writes them in one transaction.
  const key = rows[0]?.batch_id;
  const records = rows.map(({ traceparent, record }) => ({ key, value: record, headers: { traceparent } }));
  if (records.length > 0) await kafka.publish(detailsTopic, records);
  return records.length;
}
