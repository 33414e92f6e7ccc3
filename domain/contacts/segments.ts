import { and, eq, type SQL, sql } from 'drizzle-orm';
import { type Db, readAll } from '../../infra/clients/postgres.ts';
import type { Platform } from '../../infra/platform.ts';
import { contacts } from '../../schema/db/people.ts';
import { type Condition, testsOf } from '../../schema/operations/specs/condition.ts';
import { type FileRow, lengthOf, MAX_ROW_LENGTH, type Table } from '../audiences/csv.ts';
import { compileCondition, readerOf } from './conditions.ts';
import { contactSubject, fieldSql, ownFields, textOf } from './fields.ts';
import { isDate, readNumber } from './values.ts';

const VALUES_LOOKED_AT = 200;
const TOO_LONG = `its attributes are longer than ${MAX_ROW_LENGTH} characters`;

export interface Segment {
  tenantId: string;
  contactId?: string;
  condition: Condition;
  /** The local date that its date tests count from. */
  today: string;
}

function where({ tenantId, contactId, condition, today }: Segment): SQL | undefined {
  return and(
    eq(contacts.tenantId, tenantId),
    contactId ? eq(contacts.id, contactId) : undefined,
    compileCondition(condition, today).sql,
  );
}

export function countSegment(db: Db, segment: Segment): Promise<number> {
  return db.$count(contacts, where(segment));
}

/** The segment as an audience: each contact's own fields and tags, and the attributes that are asked for. */
export function readSegment({ db, spare }: Platform, segment: Segment, attributes: string[]): Table {
  const columns = [...new Set([...ownFields.keys(), 'tags', ...attributes])];
  const cells = columns.map((name) => (name === 'tags' ? sql`array_to_string(tags, ', ')` : fieldSql(name).text));
  const query = db
    .select(Object.fromEntries(cells.map((cell, index) => [`c${index}`, cell])))
    .from(contacts)
    .where(where(segment));

  async function* pages(): AsyncGenerator<FileRow[]> {
    let line = 1;
    for await (const rows of readAll(spare.pool, query.toSQL()))
      yield rows.map((values) =>
        lengthOf(values) > MAX_ROW_LENGTH ? [++line, values.slice(0, ownFields.size), TOO_LONG] : [++line, values],
      );
  }
  return { columns, pages: pages() };
}

export async function hasContacts(db: Db, tenantId: string, condition: Condition = { all: [] }): Promise<boolean> {
  return (await firstOf(db, { tenantId, condition, today: '' }, 1)).length > 0;
}

function firstOf(db: Db, segment: Segment, limit: number): Promise<(typeof contacts.$inferSelect)[]> {
  return db.select().from(contacts).where(where(segment)).limit(limit);
}

/** A misspelt name, or values in another form, would silently select nobody. Under `not`, everybody. */
export async function segmentWarnings(db: Db, { tenantId, condition }: Segment): Promise<string[]> {
  const warnings = new Set<string>();
  for (const test of testsOf(condition)) {
    if ('tag' in test) {
      if (!(await hasContacts(db, tenantId, test))) warnings.add(`no contact has the tag ${test.tag}`);
      continue;
    }
    const { field } = test;
    const reader = readerOf(test);
    const having = await firstOf(
      db,
      { tenantId, condition: { field, op: 'exists' }, today: '' },
      reader ? VALUES_LOOKED_AT : 1,
    );
    if (having.length === 0) warnings.add(`no contact has the field ${field}`);
    const odd = having
      .map((contact) => textOf(contactSubject(contact).field(field)) ?? 'a list')
      .find((text) => reader && (reader === 'date' ? !isDate(text) : readNumber(text) === undefined));
    if (odd)
      warnings.add(`${field} has values such as ${odd.slice(0, 40)}, which are not a ${reader} and pass no test`);
  }
  return [...warnings];
}
