// All metrics are read from Postgres, so any one API process can give those of the whole platform.
// No label holds a rule, a task or an address.
import { type SQL, sql } from 'drizzle-orm';
import type { Platform } from '../../infra/platform.ts';
import { FATES } from '../reports/funnels.ts';
import { recordedRows } from '../tasks/tally.ts';
import { recentForecast } from './forecast.ts';

const FORECAST_AGE_MS = 60_000;
const HORIZONS = { '1h': 1, '6h': 6, '24h': 24, '14d': 336 };

type Sample = { value: number } & Record<string, string | number>;

const NOBODY = sql.raw("'00000000-0000-0000-0000-000000000000'::uuid");
const OPEN_TASKS = sql`tasks t join tenants n on n.id = t.tenant_id join providers p on p.id = t.provider_id where closed_at is null`;
const secondsSince = (time: string): SQL => sql.raw(`coalesce(greatest(0, date_part('epoch', now() - ${time})), 0)`);

/** A query's column `value` is the sample, and the others are its labels. A name that ends in `_total` is a counter's. */
const metrics: Record<string, [help: string, source: SQL | ((platform: Platform) => Promise<Sample[]>)]> = {
  fanfare_messages_total: [
    'Messages that have had an outcome',
    sql`select name as tenant, channel, provider, step as outcome, node, reason, count as value
      from totals join tenants on id = tenant_id where step not like 'receipt-%'`,
  ],
  fanfare_receipts_total: [
    'Receipts that were new',
    sql`select name as tenant, channel, provider, substr(step, 9) as type, count as value
      from totals join tenants on id = tenant_id where step like 'receipt-%'`,
  ],
  fanfare_messages_pending: [
    'Rows of sending tasks that have no outcome yet',
    sql`select n.name as tenant, channel, p.name as provider, sum(audience - ${recordedRows(sql`t.id`)}) as value
      from ${OPEN_TASKS} and state = 'sending' group by 1, 2, 3`,
  ],
  fanfare_lane_lag_seconds: [
    "How long a lane's oldest batch has been due",
    sql`select n.name as tenant, p.name as provider, case when direct then 'direct' else 'bulk' end as lane,
        ${secondsSince('min((select min(due_at) from batches where task_id = t.id and due_at is not null))')} as value
      from ${OPEN_TASKS} and state = 'sending' group by 1, 2, 3`,
  ],
  fanfare_tasks: [
    'Tasks that have not closed',
    sql`select n.name as tenant, case when stall is null then state else 'stalled' end as state, count(*) as value from ${OPEN_TASKS} group by 1, 2`,
  ],
  fanfare_recorder_lag_seconds: [
    'The age of the oldest outcome that is not recorded',
    sql`select ${secondsSince('min(created_at)')} as value from outcomes`,
  ],
  fanfare_receipts_lag_seconds: [
    'How long the oldest receipt has been due to be applied',
    sql`select ${secondsSince('min(due_at)')} as value from receipt_queue`,
  ],
  fanfare_receipts_outstanding: [
    'Sent messages for which a receipt may still come',
    sql`select p.name as provider, coalesce(sum(count), 0) as value from providers p left join lateral (
        select count from (
          select task_id, provider, count from task_counts where outcome = 'sent' and at > now() - (p.spec ->> 'confirmWithin')::interval
          union all select task_id, provider, -count from receipt_counts
          where step = any(${sql.param(FATES)}::text[]) and at > now() - (p.spec ->> 'confirmWithin')::interval
        ) c join tasks t on t.id = task_id where provider = p.name or (provider = '' and t.provider_id = p.id)) c on true
      where p.spec ? 'confirmWithin' group by 1`,
  ],
  fanfare_dead_letters: [
    'Dead letters that are kept',
    sql`select coalesce(name, '') as tenant, count(d.id) as value from dead_letters d
      full join (select id, name from tenants union all select ${NOBODY}, '') n on n.id = coalesce(tenant_id, ${NOBODY}) group by 1`,
  ],
  fanfare_deliveries_waiting: ['Webhooks and alerts on their way out', sql`select count(*) as value from deliveries`],
  fanfare_provider_down: [
    "1 while a provider's breaker is open",
    sql`select name as provider, coalesce(down, false)::int as value from providers left join provider_health on provider_id = id`,
  ],
  fanfare_pipelines: [
    'Pipeline processes that are alive',
    sql`select count(*) as value from pipelines where seen_at > now() - interval '30 seconds'`,
  ],
  fanfare_findings_open: [
    'Findings of reconciliation that stand',
    sql`select name as provider, kind, count(*) as value from findings join providers on id = provider_id where resolved_at is null group by 1, 2`,
  ],
  fanfare_alerts_open: [
    'Alerts that are open',
    sql`select severity, count(*) as value from alerts where resolved_at is null group by 1`,
  ],
  fanfare_forecast_messages: ['Messages that are under way or fall due within a time', forecastSamples],
};

async function forecastSamples({ reports }: Platform): Promise<Sample[]> {
  const byProvider = Map.groupBy(await recentForecast(reports, FORECAST_AGE_MS), ({ provider }) => provider);
  return [...byProvider].flatMap(([provider, demands]) =>
    Object.entries(HORIZONS).map(([within, hours]) => {
      const due = demands.filter(({ hour }) => Date.parse(hour) < Date.now() + hours * 3_600_000);
      return { provider, within, value: due.reduce((sum, { messages }) => sum + messages, 0) };
    }),
  );
}

export async function readMetrics(platform: Platform): Promise<AsyncIterable<Uint8Array>> {
  const { Counter, Gauge, Registry } = await import('prom-client');
  const registry = new Registry();
  for (const [name, [help, source]] of Object.entries(metrics)) {
    const samples =
      typeof source === 'function' ? await source(platform) : (await platform.reports.execute<Sample>(source)).rows;
    const labelNames = Object.keys(samples[0] ?? { none: '' }).filter((label) => label !== 'value');
    const metric = new (name.endsWith('_total') ? Counter : Gauge)({ name, help, labelNames, registers: [registry] });
    for (const { value, ...labels } of samples) metric.inc(labels, Number(value));
  }
  return ReadableStream.from([Buffer.from(await registry.metrics())]);
}
