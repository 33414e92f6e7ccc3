import type { z } from 'zod';

export const refusalStatus = {
  invalid: 400,
  unauthenticated: 401,
  forbidden: 403,
  'not-found': 404,
  conflict: 409,
  'too-large': 413,
} as const;

export type RefusalCode = keyof typeof refusalStatus;

/** A request that can't be met, with a message for the person who made it. */
export class Refusal extends Error {
  readonly code: RefusalCode;

  constructor(code: RefusalCode, message: string) {
    super(message);
    this.code = code;
  }
}

/** Parses input, or refuses it with a line per problem, each starting with its place. */
export function check<Schema extends z.ZodType>(schema: Schema, input: unknown, place?: string): z.output<Schema> {
  const result = schema.safeParse(input, {
    error: (issue) => (issue.input === undefined ? 'is required' : undefined),
  });
  if (result.success) return result.data;
  const lines = result.error.issues.slice(0, 20).map(({ path, message }) => {
    const where = [place, path.join('.')].filter(Boolean).join(': ');
    return where ? `${where}: ${message}` : message;
  });
  throw new Refusal('invalid', lines.join('\n'));
}
