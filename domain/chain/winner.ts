// A fraction of a task tests its variants. The other rows wait in the ledger, and the first batch that comes back decides.

import { and, eq, isNull, min, sql } from 'drizzle-orm';
import { taskCounts } from '../../schema/db/ledger.ts';
import { tasks } from '../../schema/db/tasks.ts';
import { toMilliseconds } from '../../schema/duration.ts';
import type { Winner } from '../../schema/operations/specs/rule.ts';
import { groupsOf } from '../reports/experiments.ts';
import type { Variant } from '../rules/content.ts';
import { WINNER } from '../rules/variant-labels.ts';
import { getTask } from '../tasks/transitions.ts';
import { isAmong } from './groups.ts';
import type { Job } from './job.ts';
import type { Message, Pass } from './node.ts';

export function awaitsWinner(job: Job, message: Message, chosen: Variant): boolean {
  const { winner } = job.send;
  return Boolean(winner && !chosen.when && !message.wantedVariant && !isAmong(job, message, 'test', winner.test));
}

/** The winner, or when to ask again. The test's time runs from its first message, and starts again after a pause. */
export async function findWinner({ platform: { db }, job, startedAt }: Pass): Promise<Variant | number> {
  const { after, by } = job.send.winner as Winner;
  const candidates = job.variants.filter(({ disabled, when, weight }) => !disabled && !when && weight !== 0);
  const labelled = (variant: Variant): Variant => ({ ...variant, name: variant.name + WINNER });
  const { winner, changedAt, sendBy } = await getTask(db, job.taskId);
  const decided = candidates.find(({ name }) => name === winner);
  if (decided) return labelled(decided);
  // Quiet hours or an outage may have kept the test back.
  const [first] = await db
    .select({ at: min(taskCounts.at) })
    .from(taskCounts)
    .where(and(eq(taskCounts.taskId, job.taskId), eq(taskCounts.outcome, 'sent')));
  const isOverdue = startedAt > (changedAt.getTime() + sendBy.getTime()) / 2;
  const since = first?.at?.getTime() ?? (isOverdue ? 0 : startedAt);
  const endsAt = Math.max(since, changedAt.getTime()) + toMilliseconds(after);
  if (startedAt < endsAt) return endsAt;

  const groups = await groupsOf(db, sql`${job.taskId}`);
  const rateOf = ({ name }: Variant): number => {
    const group = groups.find(({ variant }) => variant === name);
    return group ? group[by] / group.size : 0;
  };
  const best = candidates.reduce((leader, other) => (rateOf(other) > rateOf(leader) ? other : leader));
  // An amendment may have disabled the one that had won.
  const unchanged = and(eq(tasks.id, job.taskId), winner ? eq(tasks.winner, winner) : isNull(tasks.winner));
  const { rowCount } = await db.update(tasks).set({ winner: best.name }).where(unchanged);
  return rowCount ? labelled(best) : startedAt;
}
