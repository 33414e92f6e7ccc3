import type { z } from 'zod';

export const refusalStatus = {
  invalid: 400,
  unauthenticated: 401,
  forbidden: 403,
  'not-found': 404,
  conflict: 409,
  'too-large': 413,
  'too-many': 429,
  'no-recipient': 400,
  'unknown-event': 404,
  'not-approved': 409,
  'key-reused': 409,
  'not-waiting': 409,
  'backlog-full': 429,
} as const;

export const recipientErrors = [
  'unknown-contact',
  'no-address',
  'invalid-address',
  'invalid-time-zone',
  'duplicate',
  'missing-placeholder',
  'invalid-placeholder',
  'too-large',
] as const;

export interface Particulars {
  /** In seconds. */
  retryAfter?: number;
  recipients?: { error: { code: (typeof recipientErrors)[number]; message: string } }[];
}

export type RefusalCode = keyof typeof refusalStatus;

/** A request that can't be met, with a message for the person who made it. */
export class Refusal extends Error {
  readonly code: RefusalCode;
  readonly particulars: Particulars;

  constructor(code: RefusalCode, message: string, particulars: Particulars = {}) {
    super(message);
    this.code = code;
    this.particulars = particulars;
  }
}

/** Parses input, or refuses it with a line per problem, each starting with its place. */
export function check<Schema extends z.ZodType>(schema: Schema, input: unknown, place?: string): z.output<Schema> {
  const result = schema.safeParse(input, {
    error: (issue) => (issue.input === undefined ? 'is required' : undefined),
  });
  if (result.success) return result.data;
  const lines = result.error.issues
    .flatMap(withinUnions)
    .slice(0, 20)
    .map(({ path, message }) => {
      const where = [place, path.join('.')].filter(Boolean).join(': ');
      return where ? `${where}: ${message}` : message;
    });
  throw new Refusal('invalid', lines.join('\n'));
}

type Issue = z.core.$ZodIssue;

/** Where only one form of a union can have been meant, its own problems say more than the union's. */
function withinUnions(issue: Issue): Pick<Issue, 'path' | 'message'>[] {
  if (issue.code === 'invalid_key') return issue.issues.map(({ message }) => ({ path: issue.path, message }));
  if (issue.code !== 'invalid_union') return [issue];
  const fits = (forms: Issue[][], misfit: (found: Issue) => boolean): Issue[][] =>
    forms.length === 1 ? forms : forms.filter((issues) => !issues.some(misfit));
  const misfits: ((found: Issue) => boolean)[] = [
    ({ code, path }) => path.length === 0 && (code === 'invalid_type' || code === 'invalid_value'),
    ({ code, path }) => path.length === 0 && code === 'unrecognized_keys',
    (found) => found.code === 'invalid_union' && found.errors.length === 0,
  ];
  const [meant, ...others] = misfits.reduce(fits, issue.errors);
  if (!meant || others.length > 0) return [issue];
  return meant.flatMap(withinUnions).map(({ path, message }) => ({ path: [...issue.path, ...path], message }));
}
