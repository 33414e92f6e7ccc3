import { Refusal } from '../../schema/operations/refusal.ts';
import type { Variable } from '../../schema/operations/specs/template.ts';
import { parseJson } from '../access/bodies.ts';
import { isDate, readNumber } from '../contacts/values.ts';
import { NumberCell } from './cells.ts';
import { MissingPlaceholder, type Placeholders } from './liquid.ts';

export class InvalidPlaceholder extends MissingPlaceholder {
  readonly problem: string;

  constructor(name: string, problem: string) {
    super(name);
    this.problem = problem;
  }
}

const BOOLEANS = new Map(Object.entries({ true: true, yes: true, 1: true, false: false, no: false, 0: false }));

/** Each gives nothing for a text that isn't of its type. */
const readers: Record<Variable['type'], { noun: string; read(text: string): unknown }> = {
  text: { noun: 'text', read: (text) => text },
  number: {
    noun: 'a number such as 12.50',
    read: (text) => (readNumber(text) === undefined ? undefined : new NumberCell(text)),
  },
  date: { noun: 'a date such as 2027-07-05', read: (text) => (isDate(text) ? text : undefined) },
  url: { noun: 'an http or https URL', read: (text) => (/^https?:\/\/\S+$/i.test(text) ? text : undefined) },
  boolean: { noun: 'true or false', read: (text) => BOOLEANS.get(text.toLowerCase()) },
  json: { noun: 'JSON', read: parseJson },
};

function read(name: string, { type, maxLength = Number.POSITIVE_INFINITY }: Variable, text: string): unknown {
  if (text.length > maxLength && [...text].length > maxLength) {
    throw new InvalidPlaceholder(name, `is longer than ${maxLength} characters`);
  }
  const value = text && readers[type].read(text);
  if (value === undefined) throw new InvalidPlaceholder(name, `is not ${readers[type].noun}`);
  return value;
}

/** Fills in defaults and checks values, in place. Throws a MissingPlaceholder. */
export function applyVariables(variables: [string, Variable][], placeholders: Placeholders): void {
  for (const [name, variable] of variables) {
    const given = Object.hasOwn(placeholders, name) ? placeholders[name] : variable.default;
    if (given === undefined && variable.required) throw new MissingPlaceholder(name);
    placeholders[name] = given === undefined ? null : read(name, variable, String(given));
  }
}

/** Refuses a value that is the same for every message, and wrong. */
export function checkConstants(variables: [string, Variable][], constants: Placeholders = {}): void {
  for (const [name, variable] of variables) {
    const values = [variable.default, Object.hasOwn(constants, name) ? constants[name] : undefined];
    try {
      for (const value of values) if (value !== undefined) read(name, variable, String(value));
    } catch (error) {
      throw new Refusal('invalid', `the value of ${name} ${(error as InvalidPlaceholder).problem}.`);
    }
  }
}
