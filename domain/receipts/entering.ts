// All that follows from a receipt that is new.

import { sql } from 'drizzle-orm';
import type { Db } from '../../infra/clients/postgres.ts';
import type { Platform } from '../../infra/platform.ts';
import type { TaskRow } from '../../schema/db/tasks.ts';
import { receiptsTopic } from '../../schema/kafka/topics.ts';
import type { ReceiptReport } from '../../schema/operations/reports.ts';
import type { SuppressionReason } from '../../schema/words.ts';
import { announce, subscribers } from '../deliveries/webhooks.ts';
import { addToTotals, quarterOf, Sums } from '../messages/counters.ts';
import { fromMillionths } from '../money/amounts.ts';
import { HOLDOUT } from '../rules/variant-labels.ts';
import { suppress } from '../suppressions/suppressions.ts';
import { storeFacts } from './facts.ts';
import type { Recorded } from './matching.ts';
import { type Fact, stepsOf } from './steps.ts';

const PER_RECORD = 1000;

export interface News {
  message: Recorded;
  before: Fact[];
  fresh: (Fact & { value?: number })[];
}

export async function enterReceipts(platform: Platform, tx: Db, all: News[]): Promise<void> {
  const news = all.filter(({ fresh }) => fresh.length > 0);
  await storeFacts(
    tx,
    news.flatMap(({ message: { batchId, line, task }, fresh }) =>
      fresh.map((fact) => ({ batchId, line, tenantId: task.tenantId, fact })),
    ),
  );
  const byTask = Map.groupBy(news, ({ message }) => message.task.id);
  const listening = await subscribers(tx, 'receipts');
  const records = [];
  for (const some of byTask.values()) {
    const { task } = (some[0] as News).message;
    await suppressAddresses(tx, task, some);
    const reports = some.flatMap(({ message, fresh }) => fresh.flatMap((fact) => reportOf(message, fact)));
    const head = { tenantId: task.tenantId, taskId: task.id, channel: task.channel };
    if (listening.has(task.tenantId))
      await announce(tx, task.tenantId, 'receipts', { task: task.id, channel: task.channel }, reports);
    const { traceparent, end } = platform.tracing.start(
      'apply receipts',
      { 'fanfare.task': task.id },
      task.traceparent,
    );
    for (let at = 0; at < reports.length; at += PER_RECORD)
      records.push({
        value: JSON.stringify({ ...head, receipts: reports.slice(at, at + PER_RECORD) }),
        headers: { traceparent },
      });
    end();
  }
  // Before the commit, so that the feed may repeat a receipt but can't lack one.
  if (records.length > 0) await platform.kafka.publish(receiptsTopic, records);
  await count(tx, news);
}

function reasonToSuppress({ type, mark, own }: Fact): SuppressionReason | false {
  if (type === 'bounced') return !mark && 'hard-bounce';
  return type === 'complained' ? 'complaint' : type === 'unsubscribed' && !own && 'opted-out';
}

async function suppressAddresses(tx: Db, task: TaskRow, news: News[]): Promise<void> {
  const barred = news.flatMap(({ message: { address }, fresh }) =>
    fresh.map(reasonToSuppress).flatMap((reason) => (reason && address ? { address, reason } : [])),
  );
  for (const [reason, some] of Map.groupBy(barred, (one) => one.reason)) {
    await suppress(
      tx,
      task,
      some.map(({ address }) => address),
      { reason },
    );
  }
}

export function reportOf(
  { id, address }: Pick<Recorded, 'id' | 'address'>,
  { type, own, mark, at, detail, value }: News['fresh'][number],
): ReceiptReport[] {
  if (type === 'fetched' || type === 'followed') return [];
  return [
    {
      id,
      address,
      type,
      at: new Date(at).toISOString(),
      source: own ? 'fanfare' : 'vendor',
      machine: type === 'opened' || type === 'clicked' ? mark === 'machine' : undefined,
      permanent: type === 'bounced' ? mark !== 'soft' : undefined,
      value: value && fromMillionths(value),
      detail: detail ?? undefined,
    },
  ];
}

async function count(tx: Db, news: News[]): Promise<void> {
  const [steps, types] = [new Sums(), new Sums()];
  for (const { message, before, fresh } of news) {
    const { task, provider, track } = message;
    const [had, has] = [stepsOf(before, track), stepsOf([...before, ...fresh], track)];
    const variant = message.reason === 'holdout' ? HOLDOUT : (message.variant ?? '');
    const add = (step: string, count: number, amount?: number): void =>
      steps.add(
        {
          tenant_id: task.tenantId,
          task_id: task.id,
          at: quarterOf(message.at),
          provider: provider ?? '',
          variant,
          step,
        },
        count,
        amount,
      );
    for (const step of has) if (!had.has(step)) add(step, 1);
    for (const step of had) if (!has.has(step)) add(step, -1);
    for (const { type, value } of fresh) {
      if (value) add(type, 0, value);
      if (type !== 'fetched' && type !== 'followed')
        types.add({ task_id: task.id, provider: provider ?? '', step: `receipt-${type}` }, 1);
    }
  }
  if (news.length === 0) return;
  await tx.execute(sql`
    insert into receipt_counts select * from jsonb_populate_recordset(null::receipt_counts, ${steps.json()})
    on conflict (task_id, at, provider, variant, step) do update
    set count = receipt_counts.count + excluded.count, amount = receipt_counts.amount + excluded.amount`);
  await addToTotals(tx, types);
}
