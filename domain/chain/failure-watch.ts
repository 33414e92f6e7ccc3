const WINDOW_REQUESTS = 100;
const ENOUGH = { requests: 10, messages: 100 };

/** Watches the final results of a task's latest requests, since it last started or resumed. */
export class FailureWatch {
  readonly since: number;
  readonly #requests: [failed: number, ended: number][] = [];
  #failed = 0;
  #ended = 0;

  constructor(since: number) {
    this.since = since;
  }

  /** True when most sends fail, and there have been enough to tell. */
  add(failed: number, ended: number): boolean {
    if (ended === 0) return false;
    const [oldFailed, oldEnded] = (this.#requests.push([failed, ended]) > WINDOW_REQUESTS &&
      this.#requests.shift()) || [0, 0];
    this.#failed += failed - oldFailed;
    this.#ended += ended - oldEnded;
    return this.#requests.length >= ENOUGH.requests && this.#ended >= ENOUGH.messages && this.#failed > this.#ended / 2;
  }
}
