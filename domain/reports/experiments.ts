import { type SQL, sql } from 'drizzle-orm';
import type { Db } from '../../infra/clients/postgres.ts';
import type { CheckedInput, Output } from '../../schema/operations/index.ts';
import type { Spec } from '../../schema/operations/kinds.ts';
import type { Channel } from '../../schema/words.ts';
import type { Call } from '../access/call.ts';
import { legsOf } from '../rules/sends.ts';
import { HOLDOUT } from '../rules/variant-labels.ts';
import { differenceOf, rateOf, type Sample } from './intervals.ts';

const MEASURES = ['opened', 'clicked', 'converted'] as const;
type Measure = (typeof MEASURES)[number];
type Result = Output<'reports.experiment'>[number];

export type Group = { channel: Channel; variant: string; size: number } & Record<Measure, number>;

/** Every conversion within the window counts here, also where a later message has the credit. */
export async function groupsOf(db: Db, taskIds: SQL): Promise<Group[]> {
  const total = (step: string): SQL => sql`coalesce(sum(count) filter (where step = ${step}), 0)::int`;
  const { rows } = await db.execute<Group>(sql`
    select channel, variant, ${total('size')} as size, ${total('opened')} as opened, ${total('clicked')} as clicked, ${total('followed')} as converted
    from (
      select task_id, case when outcome = 'sent' then variant else ${HOLDOUT} end as variant, 'size' as step, count
      from task_counts where task_id in (${taskIds}) and (outcome = 'sent' or reason = 'holdout')
      union all select task_id, variant, step, count from receipt_counts where task_id in (${taskIds})
    ) c join tasks t on t.id = c.task_id group by channel, variant order by channel, variant`);
  return rows.filter(({ size }) => size > 0);
}

/** The same people are in a rule's groups each time, so its plans are not added up. Direct messages are. */
export async function showExperiment(
  { reports, member }: Call,
  { rule, task }: CheckedInput<'reports.experiment'>,
): Promise<Output<'reports.experiment'>> {
  const own = sql`
    from tasks t join plans p on p.id = t.plan_id join definitions d on d.id = p.rule_id
    where d.tenant_id = ${member.tenantId} and d.kind = 'rules' and d.name = ${rule} and t.started_at is not null`;
  const chosen = task
    ? sql`t.id = ${task}`
    : sql`(t.direct or p.id = (select p.id ${own} order by p.send_at desc limit 1))`;
  const groups = await groupsOf(reports, sql`select t.id ${own} and ${chosen}`);
  // Not those that a condition chose, and not the winner's later recipients.
  const { rows } = await reports.execute<{ spec: Spec<'rules'> }>(
    sql`select spec from versions where id in (select t.version_id ${own} and ${chosen})`,
  );
  const drawn = new Set(
    rows
      .flatMap(({ spec }) => legsOf(spec))
      .flatMap(({ channel, variants = [] }) =>
        variants.flatMap(({ name, when }) => (when ? [] : `${channel} ${name}`)),
      ),
  );

  return [...Map.groupBy(groups, ({ channel }) => channel).values()].flatMap((all) => {
    const [sent, holdout] = [
      all.filter(({ variant }) => variant !== HOLDOUT),
      all.find(({ variant }) => variant === HOLDOUT),
    ];
    const variants = sent.filter(({ channel, variant }) => drawn.has(`${channel} ${variant}`));
    const total = (field: Measure | 'size'): number => sent.reduce((sum, group) => sum + group[field], 0);
    const recipients = {
      ...(sent[0] as Group),
      variant: '(recipients)',
      size: total('size'),
      converted: total('converted'),
    };
    return [
      ...MEASURES.flatMap((measure) => (variants.length > 1 ? compare(variants, measure) : [])),
      ...(holdout && sent.length > 0 ? compare([holdout, recipients], 'converted') : []),
    ];
  });
}

/** Each against the first. */
function compare(groups: Group[], measure: Measure): Result[] {
  const sampleOf = (group: Group): Sample => ({ count: Math.min(group[measure], group.size), size: group.size });
  const first = groups[0] as Group;
  return groups.map((group) => {
    const difference = group === first ? null : differenceOf(sampleOf(group), sampleOf(first));
    return {
      ...{ channel: group.channel, measure, group: group.variant, ...sampleOf(group), rate: rateOf(sampleOf(group)) },
      against: difference && first.variant,
      difference,
      verdict: difference && (difference.low > 0 ? 'better' : difference.high < 0 ? 'worse' : 'unclear'),
    };
  });
}
