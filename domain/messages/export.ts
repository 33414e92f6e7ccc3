import { eq, inArray, sql } from 'drizzle-orm';
import { anyOf } from '../../infra/clients/postgres.ts';
import { batches, messageDetails } from '../../schema/db/ledger.ts';
import type { TaskRow } from '../../schema/db/tasks.ts';
import { Refusal } from '../../schema/operations/refusal.ts';
import type { Call } from '../access/call.ts';
import { toCsv } from '../audiences/csv-output.ts';
import { placeFields, readRows, unloadedShards } from '../audiences/shards.ts';
import { RowStates } from '../ledger/row-states.ts';
import { fromMillionths } from '../money/amounts.ts';
import { getAccount } from '../providers/accounts.ts';
import { factsOfBatches, trackOf } from '../receipts/facts.ts';
import { stateOf } from '../receipts/steps.ts';
import type { LoadedRule } from '../rules/loading.ts';
import { ownTask } from '../tasks/reports.ts';
import { messageId } from './ids.ts';
import { versionReader } from './versions.ts';

const HEADER = [
  'id',
  'address',
  'outcome',
  'reason',
  'detail',
  'line',
  'provider_id',
  'attempts',
  'at',
  'version',
  'variant',
  'template',
  'in_experiment',
  'cost',
  'provider',
  'state',
];
const CELLS = { id: 0, address: 1, outcome: 2, line: 5, state: 15 };
const PENDING: unknown[] = HEADER.map((name) => (name === 'outcome' ? 'pending' : ''));
const ROWS_PER_QUERY = 4000;

/** Messages that ended alike in one write. */
type Alike = [
  lines: number[],
  providerIds: (string | null)[],
  outcome: string,
  reason: string,
  detail: string,
  attempts: number,
  at: string,
  versionId: string,
  variant: string | null,
  inExperiment: boolean | null,
  cost: number | null,
  provider: string | null,
];

/** A line per audience row. A row with no recorded outcome is `pending`. */
export async function exportMessages(call: Call, taskId: string): Promise<AsyncIterable<Uint8Array>> {
  const task = await ownTask(call, taskId);
  if (task.purgedAt)
    throw new Refusal(
      'not-found',
      "This task's messages were deleted for their age, or lost with their file. Its counts remain.",
    );
  if ((task.audience === null && !task.closedAt) || (await unloadedShards(call.db, task)).length > 0) {
    throw new Refusal('conflict', "This task's audience is not sharded yet, so its rows can't be listed.");
  }
  return lines(call, task);
}

async function* lines(call: Call, task: TaskRow): AsyncGenerator<Uint8Array> {
  const { reports } = call;
  const [rules, { name }] = [new Map(), await getAccount(reports, task.providerId)];
  yield toCsv([HEADER]);

  const all = await reports
    .select({ id: batches.id, size: sql<number>`length(${batches.states})` })
    .from(batches)
    .where(eq(batches.taskId, task.id))
    .orderBy(batches.id);
  let before: Promise<Uint8Array> | undefined;
  for (const ids of inPages(all)) {
    // Postgres reads one page while the other is spelt. A failure is thrown where it is yielded.
    const page = pageOf(call, task, name, ids, rules);
    page.catch(() => {});
    if (before) yield before;
    before = page;
  }
  if (before) yield before;
}

async function pageOf(
  { reports, store }: Call,
  task: TaskRow,
  firstProvider: string,
  ids: number[],
  rules: Map<string, LoadedRule>,
): Promise<Uint8Array> {
  const some = await reports
    .select({ ...placeFields, states: batches.states })
    .from(batches)
    .where(inArray(batches.id, ids))
    .orderBy(batches.id);
  // As one JSON value, which the driver reads several times as fast as rows.
  const { rows: found } = await reports.execute<{ groups: Alike[] | null }>(sql`
    select json_agg(json_build_array(lines, provider_ids, outcome, reason, detail, attempts,
      to_char(at at time zone 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"'), version_id, variant, in_experiment, cost, provider) order by number) as groups
    from (
      select json_agg(line) as lines, json_agg(provider_id) as provider_ids,
        number, outcome, reason, detail, attempts, at, version_id, variant, in_experiment, cost, provider
      from message_details where ${anyOf(messageDetails.batchId, ids)}
      group by number, outcome, reason, detail, attempts, at, version_id, variant, in_experiment, cost, provider
    ) alike`);
  const groups = found[0]?.groups ?? [];
  const versionOf = await versionReader(
    reports,
    groups.map((group) => group[7]),
    rules,
  );
  const latest = new Map<number, unknown[]>();
  for (const [lines, providerIds, outcome, reason, detail, attempts, at, versionId, variant, ...more] of groups) {
    const [inExperiment, cost, provider] = more;
    const { version, template } = versionOf(versionId, task.channel, variant);
    const [paid, by] = [cost && fromMillionths(cost), attempts ? (provider ?? firstProvider) : ''];
    lines.forEach((line, index) => {
      const id = providerIds[index];
      latest.set(line, [
        '',
        '',
        outcome,
        reason,
        detail,
        line,
        id,
        attempts,
        at,
        version,
        variant,
        template,
        inExperiment,
        paid,
        by,
        '',
      ]);
    });
  }

  const facts = await factsOfBatches(reports, ids);
  const track = await trackOf(reports, task.versionId, task.channel);
  const stateAt = new Map([...facts].map(([key, own]) => [Number(key.split('.')[1]), stateOf(own, track)]));

  const rows = (await Promise.all(some.map((batch) => readRows(store, batch)))).flat();
  // A row that is being sent again still has the details of its earlier outcome.
  const states = new RowStates(Buffer.concat(some.map((batch) => batch.states)), {});
  return toCsv(
    rows.map(([line, address], index) => {
      const cells = (states.isFinal(index) && latest.get(line)) || PENDING.with(CELLS.line, line);
      cells[CELLS.id] = messageId(task.messagePrefix, line);
      cells[CELLS.address] = address;
      if (cells[CELLS.outcome] === 'sent') cells[CELLS.state] = stateAt.get(line) ?? 'sent';
      return cells;
    }),
  );
}

function* inPages(all: { id: number; size: number }[]): Generator<number[]> {
  let [ids, rows]: [number[], number] = [[], 0];
  for (const { id, size } of all) {
    ids.push(id);
    rows += size;
    if (rows < ROWS_PER_QUERY) continue;
    yield ids;
    [ids, rows] = [[], 0];
  }
  if (ids.length > 0) yield ids;
}
