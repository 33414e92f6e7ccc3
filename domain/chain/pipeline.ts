import type { KafkaRecord } from '../../infra/clients/kafka.ts';
import type { Platform } from '../../infra/platform.ts';
import type { BatchHeaders } from '../../schema/kafka/records.ts';
import { Lease } from '../ledger/lease.ts';
import { getAccount } from '../providers/accounts.ts';
import { Dispatcher } from './dispatcher.ts';
import { type Job, loadJob } from './job.ts';
import { Turn } from './turn.ts';

const MAX_CACHED_JOBS = 500;

/** Takes the batches that reach one process, whichever lane they come from. */
export class Pipeline {
  readonly #platform: Platform;
  readonly #jobs = new Map<string, Job>();
  readonly #dispatchers = new Map<string, Dispatcher>();
  readonly #slots = new Map<string, number>();
  readonly #busy = new Set<Promise<void>>();
  #draining = false;

  constructor(platform: Platform) {
    this.#platform = platform;
  }

  setSlots(providerId: string, slots: number): void {
    this.#slots.set(providerId, slots);
    const dispatcher = this.#dispatchers.get(providerId);
    if (dispatcher) dispatcher.slots = slots;
  }

  /** Never fails: the ledger feeds again whatever a turn doesn't finish. */
  take(providerId: string, record: KafkaRecord): Promise<void> {
    return this.#track(this.#turn(providerId, record), record.headers);
  }

  /** From now on, batches are given back untouched. */
  drain(): void {
    this.#draining = true;
    for (const dispatcher of this.#dispatchers.values()) void this.#track(dispatcher.drain());
  }

  async idle(): Promise<void> {
    while (this.#busy.size > 0) await Promise.all(this.#busy);
  }

  #track(work: Promise<void>, context?: object): Promise<void> {
    const tracked = work
      .catch((err: unknown) => this.#platform.log.warn({ err, ...context }, 'A batch was left for another turn'))
      .finally(() => this.#busy.delete(tracked));
    this.#busy.add(tracked);
    return tracked;
  }

  async #turn(providerId: string, record: KafkaRecord): Promise<void> {
    const platform = this.#platform;
    const headers = record.headers as BatchHeaders;
    const rows = JSON.parse(record.value.toString());
    const job = await this.#job(headers.task);
    const { tenantId, taskId, channel, templateVersionId, messageIdPrefix } = job;
    const span = platform.tracing.start(
      'send batch',
      { 'fanfare.task': taskId, 'fanfare.batch': headers.batch },
      headers.traceparent,
    );
    const head = { tenantId, taskId, channel, templateVersionId, messageIdPrefix };
    const lease = await Lease.take(platform, { ...headers, traceparent: span.traceparent }, head);
    if (!lease) return span.end();

    try {
      const dispatcher = await this.#dispatcher(providerId, lease.providerVersion);
      const pass = { platform, job, batchId: lease.batchId, startedAt: Date.now() };
      if (dispatcher) await new Turn(pass, lease, dispatcher).run(rows);
    } finally {
      await lease.release();
      span.end();
    }
  }

  async #job(taskId: string): Promise<Job> {
    const job = this.#jobs.get(taskId) ?? (await loadJob(this.#platform.db, taskId));
    this.#jobs.delete(taskId);
    this.#jobs.set(taskId, job);
    if (this.#jobs.size > MAX_CACHED_JOBS) this.#jobs.delete(this.#jobs.keys().next().value as string);
    return job;
  }

  /** An edited provider gets a new dispatcher, while the old one finishes its requests. */
  async #dispatcher(providerId: string, version: number): Promise<Dispatcher | undefined> {
    const isCurrent = (): boolean => (this.#dispatchers.get(providerId)?.account.version ?? 0) >= version;
    const account = isCurrent() ? undefined : await getAccount(this.#platform.db, providerId);
    if (this.#draining) return undefined;
    if (account && !isCurrent()) {
      const outdated = this.#dispatchers.get(providerId);
      if (outdated) void this.#track(outdated.drain());
      this.#dispatchers.set(providerId, new Dispatcher(this.#platform, account));
      this.setSlots(providerId, this.#slots.get(providerId) ?? 0);
    }
    return this.#dispatchers.get(providerId);
  }
}
