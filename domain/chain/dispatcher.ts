// The end of the chain for one provider in one process: claim, wait for the rate limit, send.
// Batches hand in parcels of rendered messages. Tasks take turns at claiming, and claims run just
// ahead of the requests, so that the ledger's commits never leave a connection idle.
import type { Platform } from '../../infra/platform.ts';
import type { Lease } from '../ledger/lease.ts';
import { type Account, connectAccount } from '../providers/accounts.ts';
import type { Connection, Outgoing, SendResult } from '../providers/provider.ts';
import { providerType } from '../providers/registry.ts';
import { Breaker } from './breaker.ts';
import { Exposure } from './exposure.ts';
import type { Message } from './node.ts';
import { createRateLimit, type RateLimit } from './rate-limit.ts';

const TICK_MS = 40;

export interface Parcel {
  taskId: string;
  lease: Lease;
  messages: Message[];
  /** After this its opt-outs are stale, so the rest waits for another turn. */
  claimBy: number;
  outgoing(message: Message): Outgoing;
  /** Must settle or reopen each message's row. `stale` says that the breaker opened while they were in flight. */
  onResults(messages: Message[], results: SendResult[], stale: boolean): void;
}

interface Load extends Parcel {
  /** Rows that are claimed and have no result yet. */
  out: number;
  done(): void;
}

interface Request {
  load: Load;
  messages: Message[];
  claimedAt: number;
}

export class Dispatcher {
  readonly account: Account;
  /** This process's share of the provider's concurrency. */
  slots = 0;

  readonly #connection: Connection;
  readonly #limit?: RateLimit;
  readonly #requestSize: number;
  readonly #claimLifeMs: number;
  readonly #exposure: Exposure;
  readonly #breaker: Breaker;
  readonly #log: Platform['log'];
  readonly #loads = new Set<Load>();
  /** Loads with rows to claim, by task. The task at the front is next. */
  readonly #waiting = new Map<string, Load[]>();
  readonly #claimed: Request[] = [];
  #requests = 0;
  #claiming = false;
  #pacing = false;
  #heldUntil = 0;
  #draining = false;
  #ticker?: NodeJS.Timeout;
  #onEmpty?: () => void;

  constructor({ secrets, redis, settings, log }: Platform, account: Account) {
    const { rate, type, batchSize = providerType(type).defaultBatchSize } = account.spec;
    this.account = account;
    this.#connection = connectAccount(secrets, account);
    this.#limit = rate ? createRateLimit(redis, account.id, rate) : undefined;
    this.#requestSize = Math.min(batchSize, this.#limit?.maxRequest ?? batchSize);
    this.#claimLifeMs = settings.FANFARE_CLAIM_LIFE;
    this.#log = log;
    this.#breaker = new Breaker(settings.FANFARE_RETRY_DELAYS[0] ?? 0);
    this.#exposure = new Exposure(this.#requestSize);
  }

  /** Resolves when none of the parcel's rows is claimed any more. Those it never claimed are still open. */
  dispatch(parcel: Parcel): Promise<void> {
    if (this.#draining || parcel.messages.length === 0) return Promise.resolve();
    return new Promise((done) => {
      const load: Load = { ...parcel, messages: [...parcel.messages], out: 0, done };
      this.#loads.add(load);
      this.#waiting.set(load.taskId, [...(this.#waiting.get(load.taskId) ?? []), load]);
      this.#ticker ??= setInterval(() => this.#tick(), TICK_MS);
      this.#claim();
    });
  }

  /** Sends nothing until then. */
  hold(until: number): void {
    this.#heldUntil = Math.max(this.#heldUntil, until);
    this.#giveBackWhile(() => true);
  }

  /** Waits for the requests in flight, and sends no more. */
  async drain(): Promise<void> {
    this.#draining = true;
    const empty = new Promise<void>((resolve) => {
      this.#onEmpty = resolve;
    });
    this.hold(Number.POSITIVE_INFINITY);
    for (const load of this.#loads) this.#close(load);
    if (this.#loads.size > 0) await empty;
    await this.#connection.close();
  }

  #tick(): void {
    const now = Date.now();
    for (const load of this.#loads) {
      if (now > load.claimBy || load.lease.lost) this.#close(load);
    }
    this.#flush();
    this.#send();
    this.#claim();
  }

  #flush(): void {
    for (const { lease } of this.#loads) if (lease.awaitsWrite) lease.flush();
  }

  #claim(): void {
    if (this.#claiming) return;
    const now = Date.now();
    const [taskId, loads] = this.#waiting.entries().next().value ?? [];
    const load = loads?.[0];
    if (!taskId || !load || now < this.#heldUntil) return;
    if (now > load.claimBy) {
      this.#close(load);
      this.#claim();
      return;
    }
    const count = this.#claimable(load.messages.length, now);
    if (count <= 0) {
      // Rows that are answered but not yet written take up the room.
      if (this.#claimed.length === 0) this.#flush();
      return;
    }

    const messages = load.messages.splice(0, count);
    load.out += count;
    this.#waiting.delete(taskId);
    if (load.messages.length === 0) loads.shift();
    if (loads.length > 0) this.#waiting.set(taskId, loads);
    this.#exposure.claimed += count;
    this.#claiming = true;
    const claimedAt = performance.now();
    void load.lease.claim(messages).then((granted) => {
      this.#claiming = false;
      for (let at = 0; at < granted; at += this.#requestSize) {
        const request = messages.slice(at, Math.min(granted, at + this.#requestSize));
        this.#claimed.push({ load, messages: request, claimedAt });
      }
      if (granted < count) {
        this.#exposure.claimed -= count - granted;
        load.out -= count - granted;
        this.#close(load);
      }
      this.#send();
      this.#claim();
    });
  }

  #claimable(waiting: number, now: number): number {
    if (!this.#breaker.isOpen) return this.#exposure.room(waiting, now);
    return this.#exposure.claimed > 0 ? 0 : Math.min(waiting, this.#breaker.probeSize(this.#requestSize));
  }

  #send(): void {
    this.#giveBackStale();
    const wanted = Math.min(this.#claimed.length, this.slots - this.#requests);
    if (wanted <= 0 || this.#pacing) return;
    const ready = this.#connection.prepare?.(wanted, () => this.#send()) ?? wanted;
    if (ready === 0) return;
    if (this.#limit) void this.#pace(this.#limit, ready);
    else for (const request of this.#claimed.splice(0, ready)) void this.#request(request);
  }

  async #pace(limit: RateLimit, ready: number): Promise<void> {
    const sizes = this.#claimed.slice(0, ready).map(({ messages }) => messages.length);
    this.#pacing = true;
    let { granted, waitMs } = await limit.take(
      sizes[0] as number,
      sizes.reduce((sum, size) => sum + size),
    );
    this.#giveBackStale();
    for (
      let next = this.#claimed[0];
      next && next.messages.length <= granted && this.#requests < this.slots;
      next = this.#claimed[0]
    ) {
      granted -= next.messages.length;
      void this.#request(this.#claimed.shift() as Request);
    }
    setTimeout(() => {
      this.#pacing = false;
      this.#send();
    }, waitMs).unref();
    this.#claim();
  }

  async #request({ load, messages }: Request): Promise<void> {
    this.#requests++;
    this.#exposure.inFlight += messages.length;
    const isProbe = this.#breaker.isOpen;
    let results: SendResult[];
    try {
      results = await this.#connection.send(messages.map(load.outgoing));
    } catch (error) {
      results = messages.map(() => ({ kind: 'doubt', detail: String(error) }));
    }
    this.#requests--;
    this.#exposure.inFlight -= messages.length;
    this.#exposure.countAnswered(messages.length);
    load.onResults(messages, results, this.#breaker.isOpen && !isProbe);
    this.#coolDown(this.#breaker.observe(results, isProbe), results);
    this.#resolved(load, messages.length);
    this.#send();
    this.#claim();
  }

  #coolDown(waitMs: number, [result]: SendResult[]): void {
    if (waitMs === 0) return;
    this.#log.warn(
      { provider: this.account.name, ...result },
      `A provider is failing, and is left alone for ${waitMs} ms`,
    );
    this.hold(Date.now() + waitMs);
  }

  #giveBackStale(): void {
    if (this.#claimed.length === 0) return;
    const oldest = Date.now() < this.#heldUntil ? Number.POSITIVE_INFINITY : performance.now() - this.#claimLifeMs;
    this.#giveBackWhile(({ claimedAt }) => claimedAt < oldest);
  }

  /** Reopens rows that were claimed and never sent, oldest first. */
  #giveBackWhile(test: (request: Request) => boolean): void {
    while (this.#claimed[0] && test(this.#claimed[0])) {
      const { load, messages } = this.#claimed.shift() as Request;
      for (const { index } of messages) load.lease.rows.reopen(index);
      this.#resolved(load, messages.length);
    }
  }

  #resolved(load: Load, count: number): void {
    load.lease.afterNextWrite(() => {
      this.#exposure.claimed -= count;
      this.#claim();
    });
    load.out -= count;
    this.#finishIfDone(load);
  }

  /** Claims no more of this load. */
  #close(load: Load): void {
    load.messages = [];
    const others = this.#waiting.get(load.taskId)?.filter((other) => other !== load) ?? [];
    if (others.length > 0) this.#waiting.set(load.taskId, others);
    else this.#waiting.delete(load.taskId);
    this.#finishIfDone(load);
  }

  #finishIfDone(load: Load): void {
    if (load.out > 0 || load.messages.length > 0 || !this.#loads.delete(load)) return;
    load.done();
    if (this.#loads.size > 0) return;
    clearInterval(this.#ticker);
    this.#ticker = undefined;
    this.#onEmpty?.();
  }
}
