// What one lease owes. A row is paid for in the commit that claims it, and refunded in the one that
// says it never left. So spend follows the ledger through any crash, and no claim can pass a budget.
import type { Spec } from '../../schema/operations/kinds.ts';
import type { Limit } from '../money/budgets.ts';
import type { RowStates } from './row-states.ts';

/** In millionths. */
export interface Priced {
  index: number;
  cost?: number | undefined;
}

export class Tab {
  /** The limit that left no room for the next row. */
  usedUp?: Limit;

  readonly #rows: RowStates;
  readonly #terms: object;
  readonly #limits: Limit[];
  /** By index, what may yet be refunded. */
  readonly #paid = new Map<number, number>();

  /** All is booked as of `at`, so that a refund goes to the day that was charged. */
  constructor(rows: RowStates, rule: Spec<'rules'>, limits: Limit[], at: number) {
    this.#rows = rows;
    this.#terms = { at: new Date(at), rule: rule.name, campaign: rule.campaign ?? '', scene: rule.scene ?? '' };
    this.#limits = limits;
  }

  /** Gives each refund once. */
  takeRefunds(): number {
    let refund = 0;
    for (const [index, cost] of this.#paid) {
      const stands = this.#rows.isPaidFor(index);
      if (!stands) refund += cost;
      if (!stands || this.#rows.isFinal(index)) this.#paid.delete(index);
    }
    return refund;
  }

  /** What the ledger's `book` takes, if there is anything to book. */
  charge(claims: Priced[], refund: number): string | null {
    const cost = claims.reduce((sum, row) => sum + this.#costOf(row), 0);
    if (cost === 0 && refund === 0) return null;
    return JSON.stringify({ ...this.#terms, amount: cost - refund, limits: cost > 0 ? this.#limits : [] });
  }

  /** The first of these claims, as far as they fit in the room that `book` answered with. */
  affordable<Row extends Priced>(claims: Row[], refund: number, answer: string): Row[] {
    const [, room, number] = answer.split(' ');
    let left = Number(room) + refund;
    const fitting = claims.findIndex((row) => {
      left -= this.#costOf(row);
      return left < 0;
    });
    if (fitting === 0) this.usedUp = this.#limits[Number(number) - 1];
    return claims.slice(0, fitting);
  }

  enter(claims: Priced[]): void {
    for (const row of claims) if (this.#costOf(row) > 0) this.#paid.set(row.index, this.#costOf(row));
  }

  /** A row in doubt was paid for then, and its provider drops a repeat. */
  #costOf({ index, cost = 0 }: Priced): number {
    return this.#rows.needsDeduplication(index) ? 0 : cost;
  }
}
