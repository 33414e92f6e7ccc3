// What is wrong without anybody having written a rule for it. All that share a cause make one alert.
import { type SQL, sql } from 'drizzle-orm';
import { interval } from '../../infra/clients/postgres.ts';
import { type Platform, unreachable } from '../../infra/platform.ts';
import type { AlertRow } from '../../schema/db/watching.ts';
import { stuckSources } from '../events/failures.ts';
import { recentForecast } from './forecast.ts';

const MAX_NAMED = 5;
const FORECAST_AGE_MS = 1_800_000;

/** Without a tenant, it is the platform's. */
export type Condition = Pick<AlertRow, 'tenantId' | 'name' | 'severity' | 'what' | 'look' | 'advice'>;

type Case = { tenant_id?: string; what: string };
type Check = Pick<Condition, 'severity' | 'look' | 'advice'> & {
  find(platform: Platform, longAgo: SQL): SQL | Promise<Case[]>;
};

const LOGS = "GET /readyz, and the servers' logs";

const checks: Record<string, Check> = {
  'server-down': {
    severity: 'P1',
    look: LOGS,
    advice: 'Bring it back. Nothing is lost meanwhile, and sending resumes by itself.',
    find: async (platform) => (await unreachable(platform)).map((what) => ({ what })),
  },
  'role-down': {
    severity: 'P1',
    look: LOGS,
    advice: 'Start `fanfare serve` with that role.',
    find: ({ settings }, longAgo) => sql`
      select 'no process runs the pipeline role' as what
      where not exists (select from pipelines where seen_at > now() - ${interval(3 * settings.FANFARE_LEASE)}::interval)
      union all select 'outcomes are not being recorded' from outcomes having min(created_at) < ${longAgo}
      union all select 'no workflow has run since ' || swept_at from watch where swept_at < ${longAgo} - ${interval(settings.FANFARE_SWEEP_EVERY)}::interval`,
  },
  'provider-down': {
    severity: 'P1',
    look: "fanfare lanes list, and the pipeline's log",
    advice: 'Ask the vendor. Sending resumes by itself, and a backup in a rule sends meanwhile.',
    find: (_, longAgo) => sql`
      select 'the provider ' || name || ' is down' as what from provider_health join providers on id = provider_id
      where down and held_until > ${longAgo}`,
  },
  'receipts-stuck': {
    severity: 'P2',
    look: 'fanfare receipts sources',
    advice: "Mend the source's settings, or check the recorder role. Receipts are caught up on afterwards.",
    find: (_, longAgo) => sql`
      select 'receipts of ' || name || ' can''t be collected: ' || failure as what
      from collections join providers on id = provider_id where failing_since < ${longAgo} and at > now() - interval '1 hour'
      union all select 'receipts are not being applied' from receipt_queue having min(due_at) < ${longAgo}`,
  },
  findings: {
    severity: 'P3',
    look: 'fanfare reconciliation findings',
    advice: 'Take it up with the vendor. If sentinels were lost, check first that they report what arrives.',
    find: () => sql`
      select name || ' on ' || day || ': ' || text as what from findings join providers on id = provider_id
      where resolved_at is null and found_at > now() - interval '7 days' order by found_at desc`,
  },
  'tasks-stalled': {
    severity: 'P2',
    look: 'fanfare status',
    advice: 'Tell the platform operator the cause that it names.',
    find: () =>
      sql`select tenant_id, 'the task ' || id || ' has made ' || stall as what from tasks where closed_at is null and stall is not null`,
  },
  'events-stuck': {
    severity: 'P2',
    look: "the source's topic, and the pipeline's log",
    advice: 'Check that the topic exists, or tell the platform operator. Events wait only as long as Kafka keeps them.',
    find: ({ settings }) => sql`
      select tenant_id, 'the event source ' || name || ' can''t be read' as what
      from (${stuckSources(settings.FANFARE_STALL_AFTER)}) stuck order by name`,
  },
  'dead-letters': {
    severity: 'P3',
    look: 'fanfare dead-letters list',
    advice: 'Mend the cause. Then retry the task, or give the receipts again.',
    find: () =>
      sql`select tenant_id, 'dead letters in the last hour: ' || count(*) as what from dead_letters where at > now() - interval '1 hour' group by 1`,
  },
  forecast: {
    severity: 'P3',
    look: 'fanfare forecast show',
    advice: 'Raise the limit or the budget, or move a rule to another time.',
    find: async ({ db }) =>
      (await recentForecast(db, FORECAST_AGE_MS))
        .filter(({ hour }) => Date.parse(hour) > Date.now())
        .flatMap(({ tenantId, hour, flags }) =>
          flags.map((flag) => ({ tenant_id: tenantId, what: `at ${hour}, ${flag}` })),
        ),
  },
};

/** A check that fails costs no other, and leaves its own alerts as they are. */
export async function standingConditions(platform: Platform): Promise<{ conditions: Condition[]; unjudged: string[] }> {
  const longAgo = sql`(now() - ${interval(platform.settings.FANFARE_STALL_AFTER)}::interval)`;
  const [conditions, unjudged]: [Condition[], string[]] = [[], []];
  for (const [name, { find, ...check }] of Object.entries(checks)) {
    try {
      const source = await find(platform, longAgo);
      const cases = Array.isArray(source) ? source : (await platform.db.execute<Case>(source)).rows;
      for (const [tenantId, some] of Map.groupBy(cases, (one) => one.tenant_id ?? null)) {
        const more = some.length > MAX_NAMED ? [`and ${some.length - MAX_NAMED} more`] : [];
        conditions.push({
          ...check,
          tenantId,
          name,
          what: [...some.slice(0, MAX_NAMED).map(({ what }) => what), ...more].join('; '),
        });
      }
    } catch (err) {
      platform.log.warn({ err }, `Looking for the alert ${name} failed`);
      unjudged.push(name);
    }
  }
  return { conditions, unjudged };
}

export function isStanding(name: string): boolean {
  return Object.hasOwn(checks, name);
}
