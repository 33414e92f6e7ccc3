import { bigint, integer, jsonb, pgTable, text } from 'drizzle-orm/pg-core';
import { ref, time, timeOfInsert } from './columns.ts';

export const rejectedEvents = pgTable('rejected_events', {
  id: bigint({ mode: 'number' }).generatedAlwaysAsIdentity(),
  tenantId: ref(),
  source: text().notNull(),
  trigger: text(),
  operator: text(),
  cause: text().notNull(),
  event: text().notNull(),
  at: timeOfInsert(),
});

export const identities = pgTable('identities', {
  tenantId: ref(),
  type: text().notNull(),
  id: text().notNull(),
  contactId: text().notNull(),
  seenAt: time().notNull(),
});

export const seenEvents = pgTable('seen_events', { sourceId: ref(), id: text().notNull(), at: timeOfInsert() });

export const sourceFailures = pgTable('source_failures', {
  sourceId: ref(),
  since: time().notNull(),
  at: time().notNull(),
});

const ofOperator = () => ({ triggerId: ref(), operator: text().notNull() });
const count = () => bigint({ mode: 'number' }).notNull();

export const windows = pgTable('windows', {
  ...ofOperator(),
  person: text().notNull(),
  tenantId: ref(),
  versionId: ref(),
  depth: integer().notNull(),
  at: time().notNull(),
  passing: text().notNull(),
  dueAt: time().notNull(),
});

export const waits = pgTable('waits', {
  ...ofOperator(),
  cancelKey: text().notNull(),
  tenantId: ref(),
  at: time().notNull(),
  messages: jsonb().notNull(),
  dueAt: time().notNull(),
});

export const triggerCounts = pgTable('trigger_counts', {
  ...ofOperator(),
  hour: time().notNull(),
  came: count(),
  passed: count(),
  failed: count(),
});
