import { interval } from '../../infra/clients/postgres.ts';
import type { Platform } from '../../infra/platform.ts';
import { detailsTopic } from '../../schema/kafka/topics.ts';

/** Bounds what a slow recorder has to read twice. */
const MAX_UNRECORDED = 64;

const PUBLISH = `
  update outcomes set published_at = now()
  where (batch_id, number) in (
    select batch_id, number from outcomes
    where published_at is null or published_at < now() - $1::interval
    order by batch_id, number
    limit greatest(0, ${MAX_UNRECORDED} - (select count(*) from outcomes where published_at >= now() - $1::interval))
    for update skip locked)
  returning batch_id, traceparent, record`;

/** Publishes outcome records, and again after a lease until the recorder has deleted them. True if they come too fast to wait long. */
export async function relayOutcomes({ pool, kafka, settings }: Platform): Promise<boolean> {
  const { rows } = await pool.query<{ batch_id: string; traceparent: string; record: string }>({
    name: 'publish-outcomes',
    text: PUBLISH,
    values: [interval(settings.FANFARE_LEASE)],
  });
  // One key puts them in one partition, so that a recorder writes them in one transaction.
  const key = rows[0]?.batch_id;
  const records = rows.map(({ traceparent, record }) => ({ key, value: record, headers: { traceparent } }));
  if (records.length > 0) await kafka.publish(detailsTopic, records);
  return records.length >= MAX_UNRECORDED / 3;
}
