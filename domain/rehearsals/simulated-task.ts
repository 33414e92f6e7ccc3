import { and, desc, eq, gte, sql } from 'drizzle-orm';
import type { Db } from '../../infra/clients/postgres.ts';
import { tasks } from '../../schema/db/tasks.ts';
import type { ShardRow } from '../../schema/kafka/records.ts';
import type { Simulated } from '../../schema/operations/rehearsals.ts';
import type { FileRow } from '../audiences/csv.ts';
import { KeySet } from '../audiences/key-set.ts';
import { addressRows } from '../audiences/rows.ts';
import { judge } from '../chain/chain.ts';
import { fallsBack } from '../chain/fallback.ts';
import type { Job } from '../chain/job.ts';
import { type ChainNode, type Message, type NodeVerdict, type Pass, placeOf, toMessage } from '../chain/node.ts';
import { fromMillionths } from '../money/amounts.ts';
import type { Account } from '../providers/accounts.ts';
import type { Timing } from '../rules/timing.ts';
import { join } from '../templates/liquid.ts';
import { smsSize } from '../templates/sms.ts';
import type { Content } from '../templates/template.ts';
import { dealer } from '../traffic/weights.ts';
import { present } from './rendered.ts';

const BATCH_ROWS = 1000;
/** Rows that wait to fill a batch of their market and zone. */
const MAX_WAITING_ROWS = 20_000;
const SAMPLES_PER_VARIANT = 3;
const DUPLICATE = { skip: { reason: 'duplicate', detail: 'an earlier row has the same address' } };

type Setting = Omit<Pass, 'provider' | 'startedAt' | 'market' | 'zone'>;

export class SimulatedTask {
  readonly job: Job;
  /** The task that its rows fall back to. A failure at a provider can't be foreseen. */
  next?: SimulatedTask;

  readonly #setting: Setting;
  readonly #chain: ChainNode[];
  readonly #accounts: Account[];
  readonly #deal: (rows: number) => string;
  readonly #batchRows: number;
  readonly #from: number;
  readonly #until: number;
  readonly #toShardRow: (row: FileRow) => ShardRow;
  readonly #seen = new KeySet();
  readonly #waiting = new Map<string, ShardRow[]>();
  readonly #counts = { audience: 0, sent: 0, skipped: 0, failed: 0 };
  readonly #reasons = new Map<string, Simulated['reasons'][number]>();
  readonly #byVariant = new Map<string | undefined, number>();
  /** How many can go from each time on. */
  readonly #byTime = new Map<number, number>();
  readonly #samples: Simulated['samples'] = [];
  /** The batch before. It is counted while the next waits for Postgres and Redis. */
  #running?: Promise<void>;
  #waitingRows = 0;
  #segments = 0;
  #cost = 0;

  constructor(setting: Setting, chain: ChainNode[], routes: { account: Account; weight: number }[], timing: Timing) {
    this.#from = Math.max(timing.sendAt.getTime(), Math.min(Date.now(), setting.job.sendAt));
    this.#until = timing.sendBy.getTime();
    this.#setting = setting;
    this.job = setting.job;
    this.#chain = chain;
    this.#accounts = routes.map(({ account }) => account);
    this.#deal = dealer(routes.map(({ account, weight }) => ({ providerId: account.id, weight })));
    this.#batchRows = routes.length > 1 ? 50 : BATCH_ROWS;
    this.#toShardRow = addressRows(setting.job.columns, setting.job.channel, setting.job.country, true);
  }

  async add(rows: FileRow[]): Promise<void> {
    this.#counts.audience += rows.length;
    this.#waitingRows += rows.length;
    for (const given of rows) {
      const row = this.#toShardRow(given);
      if (!row[3]?.skip && !this.#seen.add(row[1])) row[3] = DUPLICATE;
      const place = row[3] ? `${row[3].market}\n${row[3].zone}` : '';
      if (this.#waiting.get(place)?.push(row) === undefined) this.#waiting.set(place, [row]);
    }
    await this.#runBatches(this.#waitingRows > MAX_WAITING_ROWS ? 1 : BATCH_ROWS);
  }

  async finish(): Promise<Simulated> {
    await this.#runBatches(1);
    await this.#running;
    const { channel, market } = this.job;
    const sendAt = this.#from;
    const { sent } = this.#counts;
    const rate = await this.#rate();
    const times = [...this.#byTime].sort(([a], [b]) => a - b);
    return {
      channel,
      market,
      counts: this.#counts,
      reasons: [...this.#reasons.values()].sort((a, b) => b.count - a.count),
      variants: [...this.#byVariant].flatMap(([variant, count]) => (variant ? { variant, sent: count } : [])),
      deferred: sent - (this.#byTime.get(sendAt) ?? 0),
      segments: channel === 'sms' ? this.#segments : undefined,
      cost: this.#accounts.every(({ spec }) => spec.price === undefined) ? null : fromMillionths(this.#cost),
      seconds: rate ? Math.ceil(sent / rate) : null,
      endsAt: rate
        ? new Date(times.reduce((end, [at, count]) => Math.max(end, at) + (count / rate) * 1000, sendAt)).toISOString()
        : null,
      samples: this.#samples,
    };
  }

  async #rate(): Promise<number | undefined> {
    const { send, tenantId } = this.job;
    let total = 0;
    for (const { id, spec } of this.#accounts)
      total += spec.rate ?? (await measuredRate(this.#setting.platform.db, tenantId, id)) ?? Number.POSITIVE_INFINITY;
    const rate = Math.min(total, send.rate ?? total);
    return Number.isFinite(rate) ? rate : undefined;
  }

  async #runBatches(leastRows: number): Promise<void> {
    for (const [place, rows] of this.#waiting) {
      while (rows.length >= leastRows) {
        const batch = rows.splice(0, this.#batchRows);
        this.#waitingRows -= batch.length;
        const [messages, before] = [batch.map((row, index) => toMessage(this.job, row, index)), this.#running];
        this.#running = this.#run(messages, this.#from, before);
        // Its failure is thrown where it is awaited.
        this.#running.catch(() => {});
        await before;
      }
      if (rows.length === 0) this.#waiting.delete(place);
    }
  }

  /** A message that is deferred passes the chain again, as of the time that it waits for. */
  async #run(messages: Message[], startedAt: number, before?: Promise<void>): Promise<void> {
    if (startedAt >= this.#until) {
      await before;
      for (const _ of messages)
        this.#enter({ outcome: 'skipped', reason: 'expired', detail: 'it would wait past its send-by time' });
      return;
    }
    const deferred: [number, Message][] = [];
    const fallingBack: FileRow[] = [];
    const dealt = this.#deal(messages.length);
    const provider = this.#accounts.find(({ id }) => id === dealt)?.spec;
    const pass = { ...this.#setting, provider, startedAt, ...placeOf(this.#setting.policy, messages[0]?.facts) };
    const verdicts: [Message, NodeVerdict][] = [];
    const passed = await judge(pass, this.#chain, messages, (message, verdict) => verdicts.push([message, verdict]));
    await before;
    for (const [message, verdict] of verdicts) {
      if ('deferUntil' in verdict) deferred.push([Math.max(startedAt, verdict.deferUntil), message]);
      else this.#enter(verdict);
      if ('outcome' in verdict && fallsBack(this.job, verdict)) fallingBack.push([message.line, message.values]);
    }
    await this.next?.add(fallingBack);
    for (const message of passed) this.#countSent(message, startedAt);
    for (const [until, some] of Map.groupBy(deferred, ([time]) => time))
      await this.#run(
        some.map(([, message]) => message),
        until,
      );
  }

  #enter({ outcome, reason, detail }: Exclude<NodeVerdict, { deferUntil: number }>): void {
    this.#counts[outcome]++;
    const entry = this.#reasons.get(reason) ?? { outcome, reason, count: 0, example: detail };
    entry.count++;
    this.#reasons.set(reason, entry);
  }

  #countSent(message: Message, at: number): void {
    const { channel } = this.job;
    const ofVariant = (this.#byVariant.get(message.variant?.name) ?? 0) + 1;
    this.#counts.sent++;
    this.#cost += message.cost ?? 0;
    this.#byVariant.set(message.variant?.name, ofVariant);
    this.#byTime.set(at, (this.#byTime.get(at) ?? 0) + 1);
    if (channel === 'sms') this.#segments += smsSize(join((message.content as Content).text)).segments;
    if (ofVariant <= SAMPLES_PER_VARIANT) this.#samples.push(present(message, channel));
  }
}

/** Rows a second, in the best of the tenant's last large tasks on this provider: others may have been paused. */
async function measuredRate(db: Db, tenantId: string, providerId: string): Promise<number | undefined> {
  const found = await db
    .select({
      rate: sql<number>`((select sum(count) from task_counts where task_id = ${tasks}.id and outcome = 'sent')
        / greatest(0.001, extract(epoch from closed_at - started_at)))::float8`,
    })
    .from(tasks)
    .where(
      and(
        eq(tasks.tenantId, tenantId),
        eq(tasks.providerId, providerId),
        eq(tasks.state, 'completed'),
        gte(tasks.audience, BATCH_ROWS),
      ),
    )
    .orderBy(desc(tasks.sendAt))
    .limit(5);
  return Math.max(0, ...found.map(({ rate }) => rate)) || undefined;
}
