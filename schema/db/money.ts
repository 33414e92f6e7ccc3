import { bigint, boolean, pgTable, text } from 'drizzle-orm/pg-core';
import { ref, time } from './columns.ts';

export const spend = pgTable('spend', {
  tenantId: ref(),
  taskId: ref(),
  providerId: ref(),
  at: time().notNull(),
  rule: text().notNull(),
  campaign: text().notNull(),
  scene: text().notNull(),
  amount: bigint({ mode: 'number' }).notNull(),
});

export const spendCounters = pgTable('spend_counters', {
  tenantId: ref(),
  campaign: text().notNull(),
  scene: text().notNull(),
  since: time().notNull(),
  until: time().notNull(),
  spent: bigint({ mode: 'number' }).notNull(),
  moved: boolean().notNull().default(true),
});
