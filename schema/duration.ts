import { z } from 'zod';

const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const FORM = /^([1-9]\d{0,4})(ms|s|m|h|d)$/;

export const duration = z.string().regex(FORM, 'must be a whole number and a unit, such as 500ms, 30s, 10m, 6h or 2d');

export function toMilliseconds(text: string): number {
  const [, amount, unit = ''] = FORM.exec(text) ?? [];
  return Number(amount) * Number(UNIT_MS[unit]);
}
