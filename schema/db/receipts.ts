import { bigint, boolean, date, integer, jsonb, numeric, pgTable, text, uuid } from 'drizzle-orm/pg-core';
import type { Summary } from '../operations/receipts.ts';
import { findingKinds } from '../words.ts';
import { ref, time, timeOfInsert } from './columns.ts';

export const receiptQueue = pgTable('receipt_queue', {
  id: bigint({ mode: 'number' }).primaryKey().generatedAlwaysAsIdentity(),
  providerId: uuid(),
  receipts: text().notNull(),
  count: integer().notNull(),
  receivedAt: timeOfInsert(),
  dueAt: timeOfInsert(),
});

export const receipts = pgTable('receipts', {
  batchId: bigint({ mode: 'number' }).notNull(),
  at: time().notNull(),
  tenantId: ref(),
  line: integer().notNull(),
  own: boolean().notNull(),
  type: text().notNull(),
  mark: text().notNull(),
  detail: text(),
});

export const receiptCounts = pgTable('receipt_counts', {
  tenantId: ref(),
  taskId: ref(),
  at: time().notNull(),
  provider: text().notNull(),
  variant: text().notNull(),
  step: text().notNull(),
  count: integer().notNull(),
  amount: numeric().notNull(),
});

export const strayReceipts = pgTable('stray_receipts', {
  providerId: ref(),
  reference: text().notNull(),
  at: time().notNull(),
});

export const receiptCursors = pgTable('receipt_cursors', {
  providerId: ref(),
  file: text().notNull(),
  cursor: text().notNull(),
  isRead: boolean().notNull().default(false),
});

export const collections = pgTable('collections', {
  providerId: ref(),
  at: time().notNull(),
  failure: text(),
  failingSince: time(),
});

export const links = pgTable('links', {
  id: bigint({ mode: 'number' }).primaryKey().generatedAlwaysAsIdentity(),
  tenantId: ref(),
  taskId: ref(),
  messagePrefix: text().notNull(),
  line: integer().notNull(),
  url: text().notNull(),
});

export const conversions = pgTable('conversions', {
  tenantId: ref(),
  id: text().notNull(),
  messageId: uuid(),
  createdAt: timeOfInsert(),
});

export const vendorSummaries = pgTable('vendor_summaries', {
  providerId: ref(),
  day: date().notNull(),
  totals: jsonb().$type<Summary>().notNull(),
});

export const sightings = pgTable('sightings', {
  address: text().notNull(),
  at: time().notNull(),
});

export const findings = pgTable('findings', {
  providerId: ref(),
  day: date().notNull(),
  kind: text({ enum: findingKinds }).notNull(),
  text: text().notNull(),
  foundAt: timeOfInsert(),
  resolvedAt: time(),
});
