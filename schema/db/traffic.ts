import { boolean, integer, pgTable, text } from 'drizzle-orm/pg-core';
import { id, ref, time, timeOfInsert } from './columns.ts';

export const providerHealth = pgTable('provider_health', {
  providerId: ref(),
  heldUntil: time().notNull(),
  down: boolean().notNull(),
});

export const lanes = pgTable('lanes', {
  tenantId: ref(),
  providerId: ref(),
  direct: boolean().notNull(),
  partitions: integer().notNull(),
});

export const fallbackAddresses = pgTable('fallback_addresses', {
  planId: ref(),
  hash: ref(),
  line: integer().notNull(),
});

export const idempotencyKeys = pgTable('idempotency_keys', {
  tenantId: ref(),
  key: text().notNull(),
  bodyHash: text().notNull(),
  answer: text().notNull(),
  createdAt: timeOfInsert(),
});

export const inboxMessages = pgTable('inbox_messages', {
  id: id(),
  tenantId: ref(),
  contactId: text().notNull(),
  subject: text(),
  text: text().notNull(),
  createdAt: timeOfInsert(),
  expiresAt: time().notNull(),
  deliveredAt: time(),
  readAt: time(),
});
