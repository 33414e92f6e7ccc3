// Every value of a row is text. These print as they were written, and act in Liquid as what they mean.
import { Drop, toValue } from 'liquidjs';
import { parseJson } from '../access/bodies.ts';

export class NumberCell extends Drop {
  readonly text: string;

  constructor(text: string) {
    super();
    this.text = text;
  }

  /** Filters read this, so 19.90 stays text and keeps its zero. */
  override valueOf(): unknown {
    return String(Number(this.text)) === this.text ? Number(this.text) : this.text;
  }
  override toString(): string {
    return this.text;
  }
  toJSON(): unknown {
    return Number(this.text);
  }
  equals(other: unknown): boolean {
    return this.#minus(other) === 0;
  }
  gt(other: unknown): boolean {
    return this.#minus(other) > 0;
  }
  geq(other: unknown): boolean {
    return this.#minus(other) >= 0;
  }
  lt(other: unknown): boolean {
    return this.#minus(other) < 0;
  }
  leq(other: unknown): boolean {
    return this.#minus(other) <= 0;
  }

  #minus(other: unknown): number {
    return Number(this.text) - Number.parseFloat(String(toValue(other)));
  }
}

/** As text, `false` would pass `{% if vip %}`. It still equals its text. */
class BooleanCell extends NumberCell {
  override valueOf(): boolean {
    return this.text.toLowerCase() === 'true';
  }
  override toJSON(): boolean {
    return this.valueOf();
  }
  override equals(other: unknown): boolean {
    return other === this.text || toValue(other) === this.valueOf();
  }
}

/** `structured` are the names that the template looks into, or loops over. */
export function withMeanings(placeholders: Record<string, unknown>, structured: Set<string>): Record<string, unknown> {
  // Without a `size` of its own, Liquid would answer with the number of placeholders.
  const scope: Record<string, unknown> = { size: undefined, ...placeholders };
  for (const name in placeholders) {
    const value = placeholders[name];
    if (typeof value !== 'string') continue;
    if (value.length <= 5 && /^(true|false)$/i.test(value)) scope[name] = new BooleanCell(value);
    else if (structured.has(name) && /^[[{]/.test(value)) scope[name] = parseJson(value) ?? value;
  }
  return scope;
}
