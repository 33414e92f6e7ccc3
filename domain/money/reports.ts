import { and, desc, eq, gte, lt, type SQL, sql } from 'drizzle-orm';
import { DateTime } from 'luxon';
import { tenants } from '../../schema/db/access.ts';
import { providers } from '../../schema/db/configuration.ts';
import { spend } from '../../schema/db/money.ts';
import type { CheckedInput, Output } from '../../schema/operations/index.ts';
import { Refusal } from '../../schema/operations/refusal.ts';
import type { Call } from '../access/call.ts';
import { checkZone } from '../policy/zones.ts';

export const totalSpend = sql<number>`(coalesce(sum(${spend.amount}), 0) / 1e6)::float8`;

function during({ from, to, timeZone: zone }: CheckedInput<'spend.byTenant'>): SQL | undefined {
  checkZone(zone);
  const last = to ? DateTime.fromISO(to, { zone }) : DateTime.now().setZone(zone);
  const first = from ? DateTime.fromISO(from, { zone }) : last.startOf('month');
  if (to && first > last) throw new Refusal('invalid', 'from is after to.');
  return and(gte(spend.at, first.toJSDate()), lt(spend.at, last.endOf('day').toJSDate()));
}

export function listSpend({ reports, member }: Call, input: CheckedInput<'spend.list'>): Promise<Output<'spend.list'>> {
  const { campaign, scene, rule, taskId: task } = spend;
  const column = { tenant: tenants.name, provider: providers.name, campaign, scene, rule, task }[input.by];
  return reports
    .select({ name: sql<string | null>`nullif(${column}::text, '')`, spend: totalSpend })
    .from(spend)
    .innerJoin(tenants, eq(tenants.id, spend.tenantId))
    .innerJoin(providers, eq(providers.id, spend.providerId))
    .where(and(eq(spend.tenantId, member.tenantId), during(input)))
    .groupBy(column)
    .orderBy(desc(totalSpend), column)
    .limit(input.limit)
    .offset(input.offset);
}

/** The operator pays the vendors, and so sees the sums, but not what they were for. */
export function listSpendByTenant(
  { reports }: Call,
  input: CheckedInput<'spend.byTenant'>,
): Promise<Output<'spend.byTenant'>> {
  return reports
    .select({ tenant: tenants.name, provider: providers.name, spend: totalSpend })
    .from(spend)
    .innerJoin(tenants, eq(tenants.id, spend.tenantId))
    .innerJoin(providers, eq(providers.id, spend.providerId))
    .where(during(input))
    .groupBy(tenants.name, providers.name)
    .orderBy(tenants.name, providers.name)
    .limit(input.limit)
    .offset(input.offset);
}
