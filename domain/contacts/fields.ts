// What a field's name stands for: in the table of contacts, in one contact, and in a row of an audience.
import { type SQL, sql } from 'drizzle-orm';
import type { Contact } from '../../schema/operations/contacts.ts';
import { isRecord, parseJson } from '../access/bodies.ts';
import { splitTags } from './values.ts';

/** By their names as columns and placeholders. Any other name is an attribute. */
export const ownFields = new Map<string, Exclude<keyof Contact, 'attributes' | 'tags'>>([
  ['contact_id', 'id'],
  ['email', 'email'],
  ['phone', 'phone'],
  ['language', 'language'],
  ['time_zone', 'timeZone'],
  ['market', 'market'],
  ['brand', 'brand'],
]);

export interface Subject {
  field(name: string): unknown;
  tags(): string[];
}

/** `address.city` is inside the attribute `address`, and `attributes.brand` is not the contact's own brand. */
function pathOf(name: string): string[] {
  return name.replace(/^attributes\./, '').split('.');
}

export function fieldSql(name: string): { text: SQL; json: SQL; isScalar: SQL } {
  if (ownFields.has(name)) {
    return { text: sql`${sql.identifier(name.replace('contact_', ''))}`, json: sql`null::jsonb`, isScalar: sql`true` };
  }
  const keys = pathOf(name).map((key) => sql`${key}::text`);
  const parent = sql.join([sql`attributes`, ...keys.slice(0, -1)], sql` -> `);
  const json = sql`(${parent} -> ${keys.at(-1)})`;
  return {
    text: sql`(${parent} ->> ${keys.at(-1)})`,
    json,
    isScalar: sql`jsonb_typeof(${json}) not in ('object', 'array')`,
  };
}

export function contactSubject(contact: Contact): Subject {
  return {
    tags: () => contact.tags,
    field(name) {
      const own = ownFields.get(name);
      if (own) return contact[own];
      return pathOf(name).reduce<unknown>(
        (value, key) => (isRecord(value) && Object.hasOwn(value, key) ? value[key] : undefined),
        contact.attributes,
      );
    },
  };
}

export function rowSubject(columns: string[], values: string[]): Subject {
  return {
    tags: () => splitTags(values[columns.indexOf('tags')] ?? ''),
    field(name) {
      const text = values[columns.indexOf(name)];
      return text && /^[[{]/.test(text) ? (parseJson(text) ?? text) : text;
    },
  };
}

/** As Postgres prints it. A list or a record has no text to compare. */
export function textOf(value: unknown): string | undefined {
  if (typeof value === 'object' || value === undefined) return undefined;
  const text = String(value);
  if (typeof value !== 'number' || !text.includes('e')) return text;
  return value.toLocaleString('en', { useGrouping: false, maximumSignificantDigits: 21 });
}
