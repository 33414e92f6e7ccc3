import { and, eq, sql } from 'drizzle-orm';
import type { Db } from '../../infra/clients/postgres.ts';
import { vendorSummaries } from '../../schema/db/receipts.ts';
import { toMilliseconds } from '../../schema/duration.ts';
import { fromMillionths } from '../money/amounts.ts';
import type { Account } from '../providers/accounts.ts';
import { FATES } from '../reports/funnels.ts';
import type { Evidence } from './checks.ts';
import { countSentinels } from './sentinels.ts';

const SEEN_WITHIN_MS = 3_600_000;

/** Of the messages that went through a provider on one day, in UTC. */
export async function gatherEvidence(db: Db, account: Account, day: string): Promise<Evidence> {
  const { id, name, spec } = account;
  const start = new Date(day);
  const end = new Date(start.getTime() + 86_400_000);
  const during = sql`at >= ${start} and at < ${end}`;
  const { rows } = await db.execute<{ step: string; direct: boolean; count: number; last: number }>(sql`
    select step, direct, sum(count)::float8 as count, date_part('epoch', max(least(${end}, closed_at, now()))) * 1000 as last
    from (
      select task_id, provider, outcome as step, count from task_counts where ${during}
      union all select task_id, provider, step, count from receipt_counts where ${during}
    ) c join tasks t on t.id = c.task_id
    where c.provider = ${name} or (c.provider = '' and t.provider_id = ${id}) group by step, direct`);
  const {
    rows: [sums],
  } = await db.execute<{ cost: number; strays: number }>(sql`
    select (select coalesce(sum(amount), 0)::float8 from spend where provider_id = ${id} and ${during}) as cost,
      (select count(*)::int from stray_receipts where provider_id = ${id} and ${during}) as strays`);
  const [stored] = await db
    .select()
    .from(vendorSummaries)
    .where(and(eq(vendorSummaries.providerId, id), eq(vendorSummaries.day, day)));

  const total = (some: typeof rows) => (step: string) =>
    some.reduce((sum, row) => sum + (row.step === step ? row.count : 0), 0);
  const count = total(rows);
  const withinMs = spec.confirmWithin ? toMilliseconds(spec.confirmWithin) : SEEN_WITHIN_MS;
  return {
    isRipe: Math.max(0, ...rows.map(({ last }) => last)) + withinMs < Date.now(),
    summary: stored?.totals,
    count,
    countInBulk: total(rows.filter(({ direct }) => !direct)),
    cost: fromMillionths(sums?.cost ?? 0),
    unanswered: spec.confirmWithin ? FATES.reduce((left, fate) => left - count(fate), count('sent')) : 0,
    confirms: spec.confirmWithin !== undefined,
    strays: sums?.strays ?? 0,
    sentinels: spec.sentinels
      ? await countSentinels(db, account, start, Math.min(withinMs, SEEN_WITHIN_MS))
      : { claimed: 0, lost: 0 },
  };
}
