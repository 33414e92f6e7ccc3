import { bigint, boolean, integer, jsonb, pgTable, text } from 'drizzle-orm/pg-core';
import { roles } from '../words.ts';
import { id, ref, time, timeOfInsert } from './columns.ts';

export const tenants = pgTable('tenants', {
  id: id(),
  name: text().notNull(),
  policyVersion: integer().notNull().default(0),
});

export const members = pgTable('members', {
  id: id(),
  tenantId: ref(),
  name: text().notNull(),
  role: text({ enum: roles }).notNull(),
  operator: boolean().notNull().default(false),
  removedAt: time(),
});

export const tokens = pgTable('tokens', {
  hash: text().primaryKey(),
  tenantId: ref(),
  memberId: ref(),
  createdAt: timeOfInsert(),
});

export const auditLog = pgTable('audit_log', {
  id: bigint({ mode: 'number' }).primaryKey().generatedAlwaysAsIdentity(),
  tenantId: ref(),
  at: timeOfInsert(),
  actor: text().notNull(),
  operation: text().notNull(),
  detail: jsonb().$type<Record<string, unknown>>().notNull(),
});
