import { customType, timestamp, uuid } from 'drizzle-orm/pg-core';

// These files type the queries. Keys, indexes and functions are in the migrations alone.

export const id = () => uuid().primaryKey().defaultRandom();
export const ref = () => uuid().notNull();
export const time = () => timestamp({ withTimezone: true });
export const timeOfInsert = () => time().notNull().defaultNow();
export const bytea = customType<{ data: Buffer }>({ dataType: () => 'bytea' });
