// The recipients of earlier tasks, as rows of an audience.

import { and, eq, isNotNull, isNull, lt, lte, ne, notInArray, or } from 'drizzle-orm';
import type { Platform } from '../../infra/platform.ts';
import { definitions } from '../../schema/db/configuration.ts';
import { batches } from '../../schema/db/ledger.ts';
import { plans, type TaskRow, tasks } from '../../schema/db/tasks.ts';
import { Refusal } from '../../schema/operations/refusal.ts';
import type { AudiencePart } from '../../schema/operations/specs/audience.ts';
import { endStates } from '../../schema/words.ts';
import { RowStates } from '../ledger/row-states.ts';
import { isSentinel } from '../reconciliation/sentinel-lines.ts';
import type { Source } from './combine.ts';
import type { FileRow } from './csv.ts';
import { getFile } from './files.ts';
import type { Selection } from './selection.ts';
import { placeFields, readRows, unloadedShards } from './shards.ts';

type Earlier = Exclude<AudiencePart, string>;

export async function recipientsOf(
  { platform, tenantId, at, planId, excluding }: Selection,
  part: Earlier,
): Promise<Source[]> {
  const { db } = platform;
  // Audiences are made ahead of their time, so a task that goes first may not have started, or have its own audience yet.
  const goesFirst = and(
    notInArray(tasks.state, [...endStates]),
    planId ? and(lte(tasks.sendAt, new Date(at)), ne(tasks.planId, planId)) : lt(tasks.sendAt, new Date(at)),
  );
  const found = await db
    .select({ task: tasks, fileId: tasks.fileId, country: tasks.country })
    .from(tasks)
    .innerJoin(plans, eq(plans.id, tasks.planId))
    .innerJoin(definitions, eq(definitions.id, plans.ruleId))
    .where(
      and(
        eq(tasks.tenantId, tenantId),
        'task' in part
          ? eq(tasks.id, part.task)
          : and(
              eq(definitions.name, part.rule),
              or(isNotNull(tasks.startedAt), excluding ? goesFirst : undefined),
              isNull(tasks.purgedAt),
            ),
      ),
    )
    .orderBy(tasks.sendAt, tasks.channel);
  if ('task' in part && (!found[0] || found[0].task.purgedAt)) {
    throw new Refusal('invalid', `there is no task ${part.task}, or its messages were deleted for their age.`);
  }

  if (found.some(({ task }) => task.direct))
    throw new Refusal('invalid', "a task of direct messages can't be part of an audience.");

  const wanted = new Set<string>(part.outcomes);
  const sources: Source[] = [];
  for (const { task, fileId, country } of found) {
    if (planId && task.audience === null && !task.closedAt && task.sendAt.getTime() <= at) {
      throw new Error(`the task ${task.id} has no audience yet`);
    }
    if (!fileId) continue;
    const { columns } = await getFile(db, tenantId, fileId);
    const states = excluding && wanted.has('sent') ? wanted.union(new Set(['open', 'claimed'])) : wanted;
    sources.push({
      name: `the task ${task.id}`,
      columns,
      country: country ?? undefined,
      pages: rowsOf(platform, task, states),
    });
  }
  return sources;
}

async function* rowsOf({ db, store }: Platform, task: TaskRow, wanted: Set<string>): AsyncGenerator<FileRow[]> {
  if ((await unloadedShards(db, task)).length > 0) throw new Error(`the task ${task.id} is still being sharded`);
  const fields = { ...placeFields, states: batches.states };
  for (const batch of await db.select(fields).from(batches).where(eq(batches.taskId, task.id)).orderBy(batches.id)) {
    const states = new RowStates(batch.states, {});
    const chosen = (index: number): boolean => wanted.has(states.state(index));
    if (!batch.states.some((_, index) => chosen(index))) continue;
    // Bad and duplicate rows have no values, and stand for nobody.
    const rows = (await readRows(store, batch)).filter(
      ([line, , values], index) => chosen(index) && values.length > 0 && !isSentinel(line),
    );
    yield rows.map(([line, , values]) => [line, values]);
  }
}
