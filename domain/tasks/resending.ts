import { and, eq, gt, inArray, sql } from 'drizzle-orm';
import { one } from '../../infra/clients/postgres.ts';
import { batches, taskCounts } from '../../schema/db/ledger.ts';
import { deadLetters } from '../../schema/db/operations.ts';
import { tasks } from '../../schema/db/tasks.ts';
import { Refusal } from '../../schema/operations/refusal.ts';
import type { Call } from '../access/call.ts';
import { fallsBack } from '../chain/fallback.ts';
import { getVersion } from '../configuration/definitions.ts';
import { RowStates } from '../ledger/row-states.ts';
import { taskRefs } from './refs.ts';
import { awaitsRecorder } from './tally.ts';
import { followerOf, lockTask, transition } from './transitions.ts';

const BATCHES_PER_QUERY = 2000;

/**
 * Opens a completed task's failed or unknown rows again, and returns how many. Such a task has no
 * lease held and no outcome unrecorded, so the ledger and the counters can change together.
 */
export async function sendAgain(call: Call, taskId: string, outcome: 'failed' | 'unknown'): Promise<number> {
  const { db, member } = call;
  const task = await lockTask(db, taskId);
  if (task.state !== 'completed')
    throw new Refusal('conflict', `Only a completed task can send again, and this one is ${task.state}.`);
  if (task.sendBy <= new Date()) {
    throw new Refusal(
      'conflict',
      `The task had to be sent by ${task.sendBy.toISOString()}, so its messages are stale.`,
    );
  }

  if (outcome === 'failed' && task.failedInDoubt) {
    throw new Refusal(
      'conflict',
      'The database was restored, and these rows may have been retried since the backup. Only resend-unknown sends them.',
    );
  }

  if ((await db.$count(tasks, and(eq(tasks.id, taskId), awaitsRecorder(taskId)))) > 0)
    throw new Refusal('conflict', 'Receipts are settling some of its unknown rows. Try again in a moment.');

  const follower = await followerOf(db, taskId);
  const { spec: rule } = await getVersion(db, 'rules', task.versionId);
  if (
    follower?.audience &&
    (outcome === 'failed' || task.failedInDoubt) &&
    fallsBack({ rule, channel: task.channel }, { outcome: 'failed' })
  )
    throw new Refusal('conflict', `Its failed rows went on to ${follower.channel}, in the task ${follower.id}.`);

  const outcomes = task.failedInDoubt ? (['failed', 'unknown'] as const) : [outcome];
  let rows = 0;
  for (let after = 0; ; ) {
    const page = await db
      .select({ id: batches.id, states: batches.states })
      .from(batches)
      .where(and(eq(batches.taskId, taskId), gt(batches.id, after)))
      .orderBy(batches.id)
      .limit(BATCHES_PER_QUERY);
    if (page.length === 0) break;
    after = page.at(-1)?.id as number;
    const changed = page.filter(({ states }) => {
      const reopened = new RowStates(states, {}).startOver(outcomes);
      rows += reopened;
      return reopened > 0;
    });
    await db.execute(sql`
      update batches b set states = c.states, due_at = now(), fence = fence + 1, lease_until = null, fed_until = null, bound_to = null
      from unnest(${sql.param(changed.map(({ id }) => id))}::bigint[], ${sql.param(changed.map(({ states }) => states))}::bytea[]) c(id, states)
      where b.id = c.id`);
  }
  if (rows === 0) throw new Refusal('conflict', `The task has no ${outcome} rows.`);

  await db.delete(taskCounts).where(and(eq(taskCounts.taskId, taskId), inArray(taskCounts.outcome, [...outcomes])));
  if (outcomes.includes('failed')) await db.delete(deadLetters).where(eq(deadLetters.taskId, taskId));
  const { purgedAt } = await transition(
    db,
    task,
    'sending',
    { cause: `${rows} ${outcome} rows are sent again`, actor: member.name },
    { inDoubt: false, failedInDoubt: false },
  );
  if (purgedAt) throw new Refusal('conflict', "The task's messages were deleted for their age.");
  const ref = await one(taskRefs(db, eq(tasks.id, taskId)));
  call.afterCommit(({ temporal }) => temporal.start('task', ref));
  return rows;
}
