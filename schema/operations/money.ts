import { z } from 'zod';
import { operation, page, timestamp } from './operation.ts';
import { timeZone } from './specs/fields.ts';
import { date } from './specs/money.ts';

const period = {
  from: date.optional().describe("the first day; by default this month's first"),
  to: date.optional().describe('the last day; by default today'),
  timeZone: timeZone.default('UTC').describe('of those days'),
  ...page,
};
const spend = z.number();

export const moneyOperations = {
  'spend.list': operation({
    method: 'get',
    path: '/spend',
    summary: 'Sum up what was spent, most first',
    role: 'viewer',
    input: z.strictObject({
      by: z
        .enum(['tenant', 'campaign', 'scene', 'rule', 'task', 'provider'])
        .default('campaign')
        .describe('tenant, campaign, scene, rule, task or provider'),
      ...period,
    }),
    output: z.array(z.object({ name: z.string().nullable().describe('null for rules without the label'), spend })),
    command: { name: 'spend list' },
  }),
  'spend.byTenant': operation({
    method: 'get',
    path: '/spend/tenants',
    summary: 'Sum up what each tenant spent at each provider',
    role: 'operator',
    input: z.strictObject(period),
    output: z.array(z.object({ tenant: z.string(), provider: z.string(), spend })),
    command: { name: 'spend tenants' },
  }),
  'spend.budgets': operation({
    method: 'get',
    path: '/spend/budgets',
    summary: 'Show how much of each budget is spent',
    role: 'viewer',
    input: z.strictObject({}),
    output: z.array(
      z.object({
        budget: z.string(),
        period: z.enum(['daily', 'monthly']),
        amount: z.number(),
        spend,
        left: z.number(),
        renewsAt: timestamp,
      }),
    ),
    command: { name: 'spend budgets' },
  }),
};
