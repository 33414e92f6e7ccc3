import { LRUCache } from 'lru-cache';
import type { KafkaRecord } from '../../infra/clients/kafka.ts';
import type { Platform } from '../../infra/platform.ts';
import { type Lane, laneTopic } from '../../schema/kafka/topics.ts';
import { type Batch, readBatch } from '../lanes/batch-record.ts';
import type { OpenLane } from '../lanes/lanes.ts';
import { Lease } from '../ledger/lease.ts';
import { listUnreadableRecord } from '../messages/dead-letters.ts';
import { type Policy, readPolicy } from '../policy/policy.ts';
import { getAccount } from '../providers/accounts.ts';
import { Dispatcher } from '../traffic/dispatcher.ts';
import { Admission } from './admission.ts';
import { FailureWatch } from './failure-watch.ts';
import { type Job, loadJob } from './job.ts';
import { placeOf } from './node.ts';
import { takeTurn } from './turn.ts';

const MAX_KNOWN = 500;

interface KnownTask {
  job: Job;
  watch: FailureWatch;
}

/** Takes the batches that reach one process, whichever lane they come from. */
export class Pipeline {
  readonly #platform: Platform;
  readonly #tasks = new LRUCache<string, KnownTask>({ max: MAX_KNOWN });
  readonly #policies = new LRUCache<string, { version: number; policy: Promise<Policy> }>({ max: MAX_KNOWN });
  readonly #held = new Set<string>();
  readonly #dispatchers = new Map<string, Dispatcher>();
  readonly #admissions = new Map<string, Admission>();
  readonly #slots = new Map<string, number>();
  readonly #busy = new Set<Promise<void>>();
  #draining = false;

  constructor(platform: Platform) {
    this.#platform = platform;
  }

  /** Takes in what the database says of a provider, and this process's part of its concurrency. */
  async follow({ providerId, spec, version, heldUntil, down }: OpenLane, slots: number): Promise<void> {
    this.#slots.set(providerId, slots);
    const admission = this.#admissions.get(providerId) ?? new Admission();
    admission.follow(spec, slots);
    this.#admissions.set(providerId, admission);
    const dispatcher = this.#dispatchers.has(providerId) && (await this.#dispatcher(providerId, version));
    if (!dispatcher) return;
    dispatcher.slots = slots;
    if (dispatcher.account.version === version) dispatcher.follow(heldUntil?.getTime() ?? 0, down);
  }

  /** Never fails: the ledger feeds again whatever a turn doesn't finish. */
  take(lane: Lane, record: KafkaRecord): Promise<void> {
    const receive = (): Promise<void> => this.#receive(lane, record);
    const admission = lane.direct ? undefined : this.#admissions.get(lane.providerId);
    return this.#track(admission ? admission.run(receive) : receive(), record.headers);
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

  async #receive(lane: Lane, record: KafkaRecord): Promise<void> {
    const batch = readBatch(record);
    if (batch instanceof Error) return listUnreadableRecord(this.#platform, laneTopic(lane).name, batch, lane.tenantId);
    // A holder that Postgres kept waiting past its lease must not be overtaken by its own process.
    if (this.#held.has(batch.headers.batch)) return;
    this.#held.add(batch.headers.batch);
    await this.#turn(lane.providerId, batch).finally(() => this.#held.delete(batch.headers.batch));
  }

  async #turn(providerId: string, { headers, rows }: Batch): Promise<void> {
    const platform = this.#platform;
    const task = await this.#task(headers.task);
    const { tenantId, taskId, channel, messageIdPrefix } = task.job;
    const span = platform.tracing.start(
      'send batch',
      { 'fanfare.task': taskId, 'fanfare.batch': headers.batch },
      headers.traceparent,
    );
    const head = { tenantId, taskId, channel, messageIdPrefix };
    const lease = await Lease.take(platform, providerId, { ...headers, traceparent: span.traceparent }, head);
    if (!lease) return span.end();

    try {
      const { versionId, policyVersion, providerVersion, taskChangedAt } = lease.circumstances;
      const job = task.job.versionId === versionId ? task.job : await loadJob(platform, taskId, versionId);
      task.job = job;
      const policy = await this.#policy(tenantId, policyVersion);
      if (task.watch.since < taskChangedAt.getTime()) task.watch = new FailureWatch(taskChangedAt.getTime());
      const dispatcher = await this.#dispatcher(providerId, providerVersion);
      const place = placeOf(policy, rows.find(([, address, , facts]) => address && !facts?.skip)?.[3]);
      const provider = dispatcher?.account.spec;
      const pass = {
        platform,
        job,
        policy,
        provider,
        batchId: lease.batchId,
        startedAt: Date.now(),
        simulated: false,
        ...place,
      };
      if (dispatcher) await takeTurn({ pass, lease, dispatcher, watch: task.watch }, rows);
    } finally {
      await lease.release();
      span.end();
    }
  }

  async #task(id: string): Promise<KnownTask> {
    const job = this.#tasks.get(id)?.job ?? (await loadJob(this.#platform, id));
    const task = this.#tasks.get(id) ?? { job, watch: new FailureWatch(0) };
    this.#tasks.set(id, task);
    return task;
  }

  #policy(tenantId: string, version: number): Promise<Policy> {
    const known = this.#policies.get(tenantId);
    if (known && known.version >= version) return known.policy;
    const policy = readPolicy(this.#platform.db, tenantId);
    this.#policies.set(tenantId, { version, policy });
    policy.catch(() => this.#policies.delete(tenantId));
    return policy;
  }

  /** An edited provider gets a new dispatcher, while the old one finishes its requests. */
  async #dispatcher(providerId: string, version: number): Promise<Dispatcher | undefined> {
    const isCurrent = (): boolean => (this.#dispatchers.get(providerId)?.account.version ?? 0) >= version;
    const account = isCurrent() ? undefined : await getAccount(this.#platform.db, providerId);
    if (this.#draining) return undefined;
    if (account && !isCurrent()) {
      const outdated = this.#dispatchers.get(providerId);
      if (outdated) void this.#track(outdated.drain());
      const dispatcher = new Dispatcher(this.#platform, account);
      dispatcher.slots = this.#slots.get(providerId) ?? 0;
      this.#dispatchers.set(providerId, dispatcher);
    }
    return this.#dispatchers.get(providerId);
  }
}
