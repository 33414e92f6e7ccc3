import { bigint, integer, pgTable, text, uuid } from 'drizzle-orm/pg-core';
import { ref, timeOfInsert } from './columns.ts';

export const deadLetters = pgTable('dead_letters', {
  id: bigint({ mode: 'number' }).primaryKey().generatedAlwaysAsIdentity(),
  tenantId: uuid(),
  at: timeOfInsert(),
  taskId: uuid(),
  line: integer(),
  address: text(),
  topic: text(),
  cause: text().notNull(),
});

export const nodeSwitches = pgTable('node_switches', {
  node: text().primaryKey(),
  mode: text({ enum: ['bypassed', 'held'] }).notNull(),
});

export const suppressionEvents = pgTable('suppression_events', {
  id: bigint({ mode: 'number' }).primaryKey().generatedAlwaysAsIdentity(),
  tenantId: ref(),
  record: text().notNull(),
});

export const doubtedOccurrences = pgTable('doubted_occurrences', {
  tenant: text().notNull(),
  rule: text().notNull(),
  occurrence: text().notNull(),
  createdAt: timeOfInsert(),
});

export const holds = pgTable('holds', {
  scope: text({ enum: ['tenant', 'provider'] }).notNull(),
  targetId: ref(),
});
