import { and, eq, gt, sql } from 'drizzle-orm';
import { DateTime } from 'luxon';
import { type Db, lock } from '../../infra/clients/postgres.ts';
import { spendCounters } from '../../schema/db/money.ts';
import type { Output } from '../../schema/operations/index.ts';
import type { Spec } from '../../schema/operations/kinds.ts';
import { listMembers } from '../access/members.ts';
import { latestVersions, type Version } from '../configuration/definitions.ts';
import { tell } from '../notices/notices.ts';
import { fromMillionths, toMillionths } from './amounts.ts';

type Budget = Spec<'budgets'>;
export type Labels = Pick<Spec<'rules'>, 'campaign' | 'scene'>;

const UNITS = { daily: 'day', monthly: 'month' } as const;

/** One budget in one day or month. */
export interface Limit {
  budget: string;
  period: keyof typeof UNITS;
  /** Empty where it holds for all. */
  campaign: string;
  scene: string;
  since: Date;
  until: Date;
  /** In millionths. */
  amount: number;
  warnAt: number;
}

export function budgetsOf(budgets: Budget[], rule: Labels): Budget[] {
  return budgets.filter(
    ({ campaign = rule.campaign, scene = rule.scene }) => campaign === rule.campaign && scene === rule.scene,
  );
}

export function limitsAt(budgets: Budget[], at: number): Limit[] {
  return budgets.flatMap(({ name, campaign = '', scene = '', warnAt, timeZone, ...amounts }) =>
    (['daily', 'monthly'] as const).flatMap((period) => {
      const amount = amounts[period];
      if (amount === undefined) return [];
      const now = DateTime.fromMillis(at, { zone: timeZone });
      const [since, until] = [now.startOf(UNITS[period]).toJSDate(), new Date(now.endOf(UNITS[period]).toMillis() + 1)];
      return { budget: name, period, campaign, scene, since, until, amount: toMillionths(amount), warnAt };
    }),
  );
}

export function describeLimit({ budget, period, amount }: Limit): string {
  return `the budget ${budget} of ${fromMillionths(amount)} a ${UNITS[period]}`;
}

/** Of all the tenant's budgets, or of those that hold for one rule. */
export async function readLimits(
  db: Db,
  tenantId: string,
  at: number,
  rule?: Labels,
): Promise<(Limit & { spent: number })[]> {
  const budgets = [...(await latestVersions(db, tenantId, 'budgets')).values()].map(({ spec }) => spec);
  const limits = [];
  for (const limit of limitsAt(rule ? budgetsOf(budgets, rule) : budgets, at)) {
    const { campaign, scene, since, until } = limit;
    const { rows } = await db.execute(
      sql`select spent_within(${tenantId}, ${campaign}, ${scene}, ${since}, ${until}) as spent`,
    );
    limits.push({ ...limit, spent: Number(rows[0]?.spent) });
  }
  return limits;
}

export async function showBudgets(db: Db, tenantId: string): Promise<Output<'spend.budgets'>> {
  return (await readLimits(db, tenantId, Date.now())).map(({ budget, period, amount, spent, until }) => ({
    budget,
    period,
    amount: fromMillionths(amount),
    spend: fromMillionths(spent),
    left: fromMillionths(Math.max(0, amount - spent)),
    renewsAt: until.toISOString(),
  }));
}

export async function budgetWarnings(
  db: Db,
  { tenantId, spec }: Version<'rules'>,
  at: number,
  cost: number,
): Promise<string[]> {
  return (await readLimits(db, tenantId, at, spec))
    .filter(({ amount, spent }) => cost > 0 && spent + toMillionths(cost) > amount)
    .map(
      (limit) =>
        `it would pause, since ${fromMillionths(Math.max(0, limit.amount - limit.spent))} is left of ${describeLimit(limit)}`,
    );
}

/** Tells the admins once for each budget, period and amount, and once more when a task finds it used up. */
export async function warnOfBudgets(db: Db, tenantId: string, usedUp?: Limit): Promise<void> {
  const admins = (await listMembers(db, tenantId)).filter(({ role }) => role === 'admin');
  for (const limit of await readLimits(db, tenantId, Date.now())) {
    const { budget, period, since, until, amount, spent, warnAt } = limit;
    const shares = [
      spent >= (amount * warnAt) / 100 && `${warnAt}%`,
      usedUp?.budget === budget && usedUp.period === period && 'all',
    ];
    for (const share of shares.filter(Boolean)) {
      await tell(db, admins, {
        key: `budget ${budget} ${period} ${since.toISOString()} ${amount} ${share}`,
        subject: `${share} of ${describeLimit(limit)} is spent`,
        text: `${fromMillionths(spent)} is spent, and it renews at ${until.toISOString()}. Tasks pause when it is used up.\n\nfanfare spend budgets`,
      });
    }
  }
}

export async function watchBudgets(db: Db, beat: () => void): Promise<void> {
  const moved = and(eq(spendCounters.moved, true), gt(spendCounters.until, new Date()));
  for (const { tenantId } of await db
    .selectDistinct({ tenantId: spendCounters.tenantId })
    .from(spendCounters)
    .where(moved)) {
    beat();
    await db.transaction(async (tx) => {
      await lock(tx, `spend:${tenantId}`);
      await tx
        .update(spendCounters)
        .set({ moved: false })
        .where(and(eq(spendCounters.tenantId, tenantId), moved));
    });
    await warnOfBudgets(db, tenantId);
  }
}
