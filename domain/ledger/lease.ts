// The right to change one batch. The holder keeps the rows' states in memory and writes them
// whole, one write at a time, so all that happened since the last write shares the next commit.
// Taking a lease raises the batch's fence, after which no earlier holder's write is accepted.
import { setTimeout as sleep } from 'node:timers/promises';
import { interval } from '../../infra/clients/postgres.ts';
import type { Platform } from '../../infra/platform.ts';
import type { Route } from '../../schema/db/tasks.ts';
import type { BatchHeaders, OutcomeRecord, ShardRow } from '../../schema/kafka/records.ts';
import type { Outcome, TaskState } from '../../schema/words.ts';
import { drawProvider } from '../traffic/weights.ts';
import { cutInline } from './inline.ts';
import { RowStates, type Waits } from './row-states.ts';
import { Settlements } from './settlements.ts';
import type { Priced, Tab } from './tab.ts';

const RETRY_WRITE_MS = 250;

export interface LedgerRow extends Priced {
  line: number;
  address: string;
  variant?: { name?: string } | undefined;
  inExperiment?: boolean | undefined;
}

export interface Verdict {
  outcome: Outcome;
  reason?: string;
  detail?: string;
  providerId?: string;
  node?: string;
}

type RecordHead = Omit<
  OutcomeRecord,
  'versionId' | 'batchId' | 'number' | 'at' | 'provider' | 'settlements' | 'retries'
>;

/** As they were when the lease was taken. Claims check the task's state again. */
export interface Circumstances {
  taskState: TaskState;
  taskChangedAt: Date;
  inDoubt: boolean;
  /** Of the rule. A claim is refused once the task is amended. */
  versionId: string;
  policyVersion: number;
  providerVersion: number;
  /** By the platform operator. */
  held: boolean;
  tenant: string;
  backupId: string | null;
  /** The batch is here for rows that can go nowhere else. */
  isBound: boolean;
  /** Where the rows that an earlier holder left claimed went. */
  claimedFor: string | null;
  /** Lines. A claim is refused once there are more. */
  cancelled: number[];
  /** The task that rows fall back to. */
  next: { id: string; routes: Route[] } | null;
  /** By node. */
  switches: Record<string, 'bypassed' | 'held' | undefined>;
}

interface Taken extends Circumstances {
  states: Buffer;
  waits: Waits;
  fence: number;
  writes: number;
  due_at: Date;
  other_provider: string | null;
}

// No lease runs out just after Postgres has started: its holder may be waiting to write what it knows.
const TAKE = `
  update batches b
  set fence = fence + 1, lease_until = clock_timestamp() + $4::interval, fed_until = clock_timestamp(), fed_to = p.id
  from tasks t join providers p on p.id = $5 and p.id = any(t.provider_ids) join tenants on tenants.id = t.tenant_id
  where b.id = $1 and b.task_id = $2 and b.key || '@' || b.start = $3 and t.id = b.task_id and b.due_at is not null
    and (b.lease_until is null or clock_timestamp() > greatest(b.lease_until,
      greatest(pg_postmaster_start_time(), coalesce((select since from uptime), now())) + $4::interval))
  returning b.states, b.waits, b.fence, b.writes, b.due_at, b.cancelled, b.claimed_for as "claimedFor", b.bound_to is not null as "isBound",
    tenants.name as tenant, t.backup_id as "backupId", case when p.id <> t.provider_id then p.name end as other_provider,
    (select json_build_object('id', id, 'routes', routes) from tasks where source_id = t.id and closed_at is null) as next,
    t.state as "taskState", t.changed_at as "taskChangedAt", t.in_doubt as "inDoubt", p.version as "providerVersion",
    t.version_id as "versionId", tenants.policy_version as "policyVersion", hold_on(t.tenant_id, p.id) is not null as held,
    (select coalesce(json_object_agg(node, mode), '{}') from node_switches) as switches`;

const WRITE = 'select write_batch($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15) as result';

export class Lease {
  readonly batchId: number;
  readonly providerId: string;
  readonly traceparent: string;
  readonly rows: RowStates;
  readonly circumstances: Circumstances;
  /** True once another holder has taken the batch. */
  lost = false;
  /** Must be set before rows that cost something are claimed. */
  tab?: Tab;
  /** Must be set before rows are settled, where they can fall back. */
  fallback?: ((row: LedgerRow, verdict: Verdict) => ShardRow | undefined) | undefined;

  readonly #platform: Platform;
  readonly #taken: Taken;
  readonly #head: RecordHead;
  readonly #renewal: NodeJS.Timeout;
  #writes: number;
  readonly #settled = new Settlements<Outcome>();
  readonly #retried = new Settlements<'pending'>();
  readonly #fallingBack: ShardRow[] = [];
  #lastWrite: Promise<unknown> = Promise.resolve();
  #flushQueued = false;
  #afterWrite: (() => void)[] = [];

  /** Gives nothing if the batch is done, or has a holder: the record was a copy. */
  static async take(
    platform: Platform,
    providerId: string,
    headers: BatchHeaders,
    head: RecordHead,
  ): Promise<Lease | undefined> {
    const values = [headers.batch, headers.task, headers.place, interval(platform.settings.FANFARE_LEASE), providerId];
    const [taken] = (await platform.pool.query<Taken>({ name: 'take-batch', text: TAKE, values })).rows;
    return taken && new Lease(platform, providerId, headers, head, taken);
  }

  private constructor(platform: Platform, providerId: string, headers: BatchHeaders, head: RecordHead, taken: Taken) {
    this.#platform = platform;
    this.#taken = taken;
    this.#head = head;
    this.traceparent = headers.traceparent;
    this.#writes = taken.writes;
    this.batchId = Number(headers.batch);
    this.providerId = providerId;
    this.rows = new RowStates(taken.states, taken.waits);
    this.circumstances = taken;
    this.#renewal = setInterval(() => this.flush(), platform.settings.FANFARE_LEASE / 3);
  }

  /** Says how many, from the first on, are durably claimed. Only those may leave. */
  claim(rows: LedgerRow[]): Promise<number> {
    return this.#enqueue(() => this.#write(rows));
  }

  settle(row: LedgerRow, verdict: Verdict): void {
    const { index } = row;
    const outcome = this.rows.settle(index, verdict.outcome);
    const cost = row.cost !== undefined && this.rows.isPaidFor(index) ? row.cost : undefined;
    this.#settled.add(row, outcome, verdict, this.rows.attempts(index), cost);
    const moved = outcome === verdict.outcome && this.circumstances.next && this.fallback?.(row, verdict);
    if (moved) this.#fallingBack.push(moved);
  }

  /** Records an attempt that wasn't the row's last. */
  retry(row: LedgerRow, until: number, failure: Omit<Verdict, 'outcome'>): void {
    this.rows.reopen(row.index, until);
    if (this.circumstances.backupId) this.rows.bind(row.index, this.providerId);
    this.#retried.add(row, 'pending', failure, this.rows.attempts(row.index));
  }

  /** Calls back when all that has changed until now is durable, or can never be. Doesn't cause a write. */
  afterNextWrite(callback: () => void): void {
    this.#afterWrite.push(callback);
  }

  get awaitsWrite(): boolean {
    return this.#afterWrite.length > 0;
  }

  flush(): void {
    if (this.#flushQueued) return;
    this.#flushQueued = true;
    void this.#enqueue(() => {
      this.#flushQueued = false;
      return this.#write([]);
    });
  }

  /** Writes what is left and gives the batch up. What is still open is fed again when due. */
  async release(): Promise<void> {
    clearInterval(this.#renewal);
    await this.#enqueue(() => this.#write([], true));
  }

  #enqueue(write: () => Promise<number>): Promise<number> {
    const written = this.#lastWrite.then(write);
    this.#lastWrite = written.catch(() => {});
    return written;
  }

  async #write(claims: LedgerRow[], releasing = false): Promise<number> {
    const [settlements, retries] = [this.#settled.take(), this.#retried.take()];
    const callbacks = this.#afterWrite.splice(0);
    const number = ++this.#writes;
    const { batchId } = this;
    const { versionId, cancelled, next, other_provider: provider } = this.#taken;
    const record: OutcomeRecord = {
      ...this.#head,
      versionId,
      batchId,
      number,
      at: new Date().toISOString(),
      provider: provider ?? undefined,
      settlements,
      retries: retries.length > 0 ? retries : undefined,
    };
    const recordText = settlements.length + retries.length > 0 ? JSON.stringify(record) : null;
    const moved = next
      ? cutInline(this.#fallingBack.splice(0)).map((batch) => ({
          ...batch,
          task_id: next.id,
          provider_id: drawProvider(next.routes),
        }))
      : [];
    const fallbacks = moved.length > 0 ? JSON.stringify(moved) : null;
    const due = releasing ? this.rows.nextDue(Date.now()) : undefined;
    const dueAt = due ? new Date(due.at || this.#taken.due_at) : null;
    const lease = releasing ? null : interval(this.#platform.settings.FANFARE_LEASE);

    // Copied now, so that the states and the outcome record describe the same moment.
    const [unclaimed, waits] = [Buffer.from(this.rows.bytes), JSON.stringify(this.rows.waits)];
    const { tab } = this;
    const refund = tab?.takeRefunds() ?? 0;
    for (const { index } of claims) this.rows.claim(index);
    const rest = [waits, dueAt, due?.boundTo, lease, recordText, this.traceparent];
    const send = (rows: LedgerRow[]): Promise<string> => {
      const states = new RowStates(Buffer.from(unclaimed), {});
      for (const { index } of rows) states.claim(index);
      const claim = [rows.length > 0 ? versionId : null, states.bytes, tab?.charge(rows, refund)];
      return this.#persist([
        batchId,
        this.#taken.fence,
        number,
        ...claim,
        ...rest,
        this.providerId,
        cancelled.length,
        fallbacks,
      ]);
    };

    let granted = claims;
    for (let result = await send(granted); result !== 'written' && granted.length > 0; result = await send(granted)) {
      granted = tab && result.startsWith('over') ? tab.affordable(granted, refund, result) : [];
    }
    tab?.enter(granted);
    for (const { index } of claims.slice(granted.length)) this.rows.reopen(index);
    for (const callback of callbacks) callback();
    return granted.length;
  }

  /** Outlasts an outage: an outcome that is known must not become unknown for want of a write. */
  async #persist(values: unknown[]): Promise<string> {
    const { pool, log } = this.#platform;
    for (let tries = 0; !this.lost && !pool.ending; tries++) {
      try {
        const { result } = (await pool.query({ name: 'write-batch', text: WRITE, values })).rows[0];
        this.lost = result === 'fenced';
        return result;
      } catch (err) {
        if (tries % 20 === 0) log.warn({ err, batch: this.batchId }, 'The ledger could not be written; trying again');
        await sleep(RETRY_WRITE_MS);
      }
    }
    return 'fenced';
  }
}
