import type { SendResult } from '../providers/provider.ts';

const FAULTS_TO_OPEN = 5;
const MAX_COOL_DOWNS = 4;

/**
 * Stops requests to a provider that is down, which would cost every row its attempts or leave it
 * unknown. After a cool-down, one request at a time probes it. Refusals of single recipients don't count.
 */
export class Breaker {
  readonly #coolDownMs: number;
  #faults = 0;
  #probesFailed = 0;
  #inDoubt = false;

  constructor(coolDownMs: number) {
    this.#coolDownMs = coolDownMs;
  }

  get isOpen(): boolean {
    return this.#faults >= FAULTS_TO_OPEN;
  }

  /** Its last request got through. */
  get isSound(): boolean {
    return this.#faults === 0;
  }

  /** A probe that may end in doubt risks one message, not a full request. */
  probeSize(requestSize: number): number {
    return this.#inDoubt ? 1 : requestSize;
  }

  /** Takes a request's results. Returns how long the provider must now be left alone. */
  observe(results: SendResult[], wasProbe: boolean): number {
    // What was in flight when it opened is old news.
    if (this.isOpen && !wasProbe) return 0;
    if (!results.every((result) => result.kind === 'doubt' || (result.kind === 'retry' && result.outage))) {
      this.#faults = 0;
      this.#probesFailed = 0;
      return 0;
    }
    this.#faults++;
    this.#inDoubt = results[0]?.kind === 'doubt';
    return this.isOpen ? this.#coolDownMs * Math.min(MAX_COOL_DOWNS, 2 ** this.#probesFailed++) : 0;
  }
}
