import { z } from 'zod';
import { text } from '../operation.ts';

const MAX_TESTS = 200;

const field = text(200);
const word = text(1000);
const value = z.union([word, z.number(), z.boolean()]);
const days = z.int().min(-36_500).max(36_500);

const fieldTest = z.discriminatedUnion('op', [
  z.strictObject({ field, op: z.literal('exists') }),
  z.strictObject({ field, op: z.literal('is'), value }),
  z.strictObject({ field, op: z.literal('in'), value: z.array(value).min(1).max(10_000) }),
  z.strictObject({ field, op: z.enum(['contains', 'starts-with', 'ends-with', 'has']), value: word }),
  z.strictObject({ field, op: z.enum(['above', 'at-least', 'below', 'at-most']), value: z.number() }),
  z.strictObject({
    field,
    op: z.enum(['before', 'on', 'after']),
    value: z.iso.date('must be a date such as 2027-07-05'),
  }),
  z.strictObject({ field, op: z.enum(['over-days-ago', 'in-last-days', 'in-next-days']), value: days.min(0) }),
  z.strictObject({ field, op: z.enum(['in-days', 'anniversary']), value: days.optional() }),
]);
export type FieldTest = z.output<typeof fieldTest>;

export type Condition = { all: Condition[] } | { any: Condition[] } | { not: Condition } | { tag: string } | FieldTest;

const node: z.ZodType<Condition, Condition> = z
  .lazy(() =>
    z.union(
      [
        z.strictObject({ all: z.array(node) }),
        z.strictObject({ any: z.array(node) }),
        z.strictObject({ not: node }),
        z.strictObject({ tag: text(100) }),
        fieldTest,
      ],
      'must be one of {all}, {any}, {not}, {tag} and {field, op, value}',
    ),
  )
  .meta({ id: 'Condition' });

export function testsOf(condition: Condition): (FieldTest | { tag: string })[] {
  if ('not' in condition) return testsOf(condition.not);
  if ('all' in condition) return condition.all.flatMap(testsOf);
  return 'any' in condition ? condition.any.flatMap(testsOf) : [condition];
}

export const condition = node.refine((root) => testsOf(root).length <= MAX_TESTS, {
  error: `has more than ${MAX_TESTS} tests`,
  when: ({ issues }) => issues.length === 0,
});
