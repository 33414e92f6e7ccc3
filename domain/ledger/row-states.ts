import { type Outcome, outcomes } from '../../schema/words.ts';

// A row's byte: three bits of state, two about doubt, and three that count attempts.
const STATE = 0b111;
/** It may have left. */
const DOUBTED = 0b1000;
/** A person has had it sent again despite that. */
const RESENT = 0b1_0000;
const ONE_ATTEMPT = 0b10_0000;
const MAX_ATTEMPTS = 7;
const MAX_BACK_OFF_MS = 1_800_000;

const STATES = ['open', 'claimed', ...outcomes] as const;
type RowState = (typeof STATES)[number];

/** By index: until when an open row waits, how often it has been throttled, and the provider that it must stay at. */
export type Waits = Record<number, [until: number, throttles: number, boundTo?: string]>;

/** What the ledger knows of each row of one batch. */
export class RowStates {
  readonly bytes: Buffer;
  readonly waits: Waits;

  constructor(bytes: Buffer, waits: Waits) {
    this.bytes = bytes;
    this.waits = waits;
  }

  state(index: number): RowState {
    return STATES[this.#byte(index) & STATE] as RowState;
  }

  attempts(index: number): number {
    return Math.floor(this.#byte(index) / ONE_ATTEMPT);
  }

  isDoubted(index: number): boolean {
    return (this.#byte(index) & DOUBTED) !== 0;
  }

  mayHaveLeft(index: number): boolean {
    return this.isDoubted(index) || ['claimed', 'sent', 'unknown'].includes(this.state(index));
  }

  /** Keeps a row that is in doubt from failing over. */
  bind(index: number, providerId: string): void {
    if (!this.needsDeduplication(index) || this.isFinal(index)) return;
    const [until = 0, throttles = 0, boundTo = providerId] = this.waits[index] ?? [];
    this.waits[index] = [until, throttles, boundTo];
  }

  mayGoTo(index: number, providerId: string): boolean {
    return (this.waits[index]?.[2] ?? providerId) === providerId;
  }

  isDue(index: number, now: number): boolean {
    return this.state(index) === 'open' && (this.waits[index]?.[0] ?? 0) <= now;
  }

  claim(index: number): void {
    if (this.state(index) !== 'open') throw new Error(`Row ${index} is ${this.state(index)}, so it can't be claimed.`);
    this.#set(index, 'claimed');
  }

  countAttempt(index: number): void {
    if (this.attempts(index) < MAX_ATTEMPTS) this.bytes[index] = this.#byte(index) + ONE_ATTEMPT;
  }

  doubt(index: number): void {
    this.bytes[index] = (this.#byte(index) | DOUBTED) & ~RESENT;
  }

  /** For a new holder: a row that is still claimed belonged to one that died. */
  doubtIfClaimed(index: number): void {
    if (this.state(index) !== 'claimed') return;
    this.doubt(index);
    this.reopen(index);
  }

  /** True of a row that may be tried again only at a provider that drops repeats. */
  needsDeduplication(index: number): boolean {
    return (this.#byte(index) & (DOUBTED | RESENT)) === DOUBTED;
  }

  /** Unlike `mayHaveLeft`, it forgets a doubt from before a person had the row sent again. */
  isPaidFor(index: number): boolean {
    const state = this.state(index);
    return state === 'claimed' || state === 'sent' || this.needsDeduplication(index);
  }

  /** At a person's request, opens the rows with these outcomes as if they were new. Returns how many. */
  startOver(outcomes: readonly RowState[]): number {
    const indexes = [...this.bytes.keys()].filter((index) => outcomes.includes(this.state(index)));
    for (const index of indexes) this.bytes[index] = this.state(index) === 'unknown' ? DOUBTED | RESENT : 0;
    return indexes.length;
  }

  reopen(index: number, until?: number): void {
    this.#set(index, 'open');
    if (until) this.#wait(index, until, this.waits[index]?.[1] ?? 0);
  }

  /** Each time waits twice as long, so a row that is always throttled doesn't keep its provider on hold. */
  backOff(index: number, now: number, waitMs: number): void {
    const throttles = this.waits[index]?.[1] ?? 0;
    this.#set(index, 'open');
    this.#wait(index, now + Math.max(waitMs, Math.min(MAX_BACK_OFF_MS, waitMs * 2 ** throttles)), throttles + 1);
  }

  /** A row that may have left ends as sent or unknown, whatever else befalls it. Returns its outcome. */
  settle(index: number, wanted: Outcome): Outcome {
    const outcome = wanted !== 'sent' && this.isDoubted(index) ? 'unknown' : wanted;
    this.#set(index, outcome);
    if (index in this.waits) delete this.waits[index];
    return outcome;
  }

  /** The one change to a final row. False unless it was unknown. */
  confirm(index: number): boolean {
    if (index < 0 || this.state(index) !== 'unknown') return false;
    this.bytes[index] = (this.#byte(index) & ~STATE) | STATES.indexOf('sent');
    return true;
  }

  /**
   * When the first row without an outcome is due (0 for at once) and where it must go, if there is such a row.
   * Of those that are due already, one that may go anywhere comes first.
   */
  nextDue(now = 0): { at: number; boundTo?: string } | undefined {
    let first: { at: number; boundTo?: string } | undefined;
    for (let index = 0; index < this.bytes.length; index++) {
      if (this.isFinal(index)) continue;
      const [at = 0, , boundTo] = this.waits[index] ?? [];
      const lead = first ? Math.max(now, first.at) - Math.max(now, at) : 1;
      if (lead > 0 || (lead === 0 && first?.boundTo && !boundTo)) first = { at, boundTo };
    }
    return first;
  }

  isFinal(index: number): boolean {
    return (this.#byte(index) & STATE) > STATES.indexOf('claimed');
  }

  #wait(index: number, until: number, throttles: number): void {
    const boundTo = this.waits[index]?.[2];
    this.waits[index] = boundTo ? [until, throttles, boundTo] : [until, throttles];
  }

  #byte(index: number): number {
    return this.bytes[index] as number;
  }

  #set(index: number, state: RowState): void {
    if (this.isFinal(index)) throw new Error(`Row ${index} is ${this.state(index)}, which is final.`);
    this.bytes[index] = (this.#byte(index) & ~STATE) | STATES.indexOf(state);
  }
}
