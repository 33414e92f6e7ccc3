import type { Settlement } from '../../schema/kafka/records.ts';
import type { LedgerRow, Verdict } from './lease.ts';

const MAX_DETAIL_LENGTH = 300;

/** Gathers the messages that ended alike since the last write. */
export class Settlements<Result> {
  #gathered: Settlement<Result>[] = [];
  /** By variant and cost, the settlement that the next message may join. Those alternate from row to row. */
  readonly #latest = new Map<string | undefined, Settlement<Result>>();

  add(
    { line, address, variant: chosen, inExperiment }: LedgerRow,
    outcome: Result,
    verdict: Omit<Verdict, 'outcome'>,
    attempts: number,
    cost?: number,
  ): void {
    const { reason, providerId, node } = verdict;
    const detail = verdict.detail?.slice(0, MAX_DETAIL_LENGTH);
    const variant = chosen?.name;
    const group = inExperiment || cost !== undefined ? `${variant} ${inExperiment} ${cost}` : variant;
    let last = this.#latest.get(group);
    const alike = last?.outcome === outcome && last.reason === reason && last.detail === detail && last.node === node;
    if (!last || !alike || last.attempts !== attempts || !last.providerIds !== !providerId) {
      last = {
        outcome,
        reason,
        detail,
        variant,
        node,
        inExperiment,
        attempts,
        cost,
        lines: [],
        addresses: [],
        providerIds: providerId ? [] : undefined,
      };
      this.#gathered.push(last);
      this.#latest.set(group, last);
    }
    last.lines.push(line);
    last.addresses.push(address);
    if (providerId) last.providerIds?.push(providerId.slice(0, MAX_DETAIL_LENGTH));
  }

  take(): Settlement<Result>[] {
    this.#latest.clear();
    return this.#gathered.splice(0);
  }
}
