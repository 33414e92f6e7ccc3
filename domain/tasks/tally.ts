import { type SQL, sql } from 'drizzle-orm';
import { tasks } from '../../schema/db/tasks.ts';

/** How many of a task's rows have their outcome recorded. */
export function recordedRows(taskId: string | SQL): SQL<number> {
  return sql`(select coalesce(sum(count), 0)::int from task_counts where task_id = ${taskId})`;
}

/** True while the ledger holds outcomes of the task that the recorder hasn't written. */
export function awaitsRecorder(taskId: string): SQL<boolean> {
  return sql`exists (select from outcomes o join batches b on b.id = o.batch_id where b.task_id = ${taskId})`;
}

/** True of a task whose every row has its outcome recorded. */
export const accountedFor = sql`${tasks.audience} <= ${recordedRows(sql`${tasks}.id`)}`;

/** False while more rows may come to a task, from its source or from the API. */
export const hasAllRows = sql`case
  when ${tasks.sourceId} is not null then (select closed_at is not null from tasks source where source.id = ${tasks}.source_id)
  else not ${tasks.direct} or ${tasks.acceptsUntil} <= clock_timestamp() or ${tasks.state} in ('stopped', 'expired') end`;
