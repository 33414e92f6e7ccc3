import { bigint, boolean, integer, jsonb, pgTable, text, uuid } from 'drizzle-orm/pg-core';
import { approvalActions, approvalKinds, approvalStates } from '../words.ts';
import { id, ref, time, timeOfInsert } from './columns.ts';
import type { Pins } from './configuration.ts';

/** One approver's place in a group. Without a member, any approver can take it. */
export interface Seat {
  member?: string;
  approvedBy?: string;
}

export interface Group {
  name: string;
  step: number;
  needs: 'any' | 'all';
  seats: Seat[];
  webhook?: string;
}

/** The rest of the policy, as it was when the approval was asked. */
export interface Terms {
  confirm: boolean;
  remindEveryMs: number;
  webhook?: string;
}

export interface Estimate {
  rows: number | null;
  cost: number | null;
}

export const approvals = pgTable('approvals', {
  id: id(),
  tenantId: ref(),
  kind: text({ enum: approvalKinds }).notNull(),
  name: text().notNull(),
  version: integer().notNull(),
  versionId: ref(),
  planId: uuid(),
  cause: text().notNull(),
  covers: jsonb().$type<Pins['versions']>().notNull(),
  basis: jsonb().$type<Pins['versions']>().notNull(),
  needs: uuid().array().notNull(),
  authorId: ref(),
  authors: uuid().array().notNull(),
  groups: jsonb().$type<Group[]>().notNull(),
  terms: jsonb().$type<Terms>().notNull(),
  againToday: boolean().notNull().default(false),
  estimate: jsonb().$type<Estimate>(),
  told: jsonb().$type<Record<string, number>>().notNull().default({}),
  state: text({ enum: approvalStates }).notNull().default('pending'),
  decidedBy: text(),
  decidedAt: time(),
  reason: text(),
  createdAt: timeOfInsert(),
  expiresAt: time().notNull(),
  lookAt: time(),
  closedAt: time(),
});
export type ApprovalRow = typeof approvals.$inferSelect;

export const approvalEvents = pgTable('approval_events', {
  id: bigint({ mode: 'number' }).primaryKey().generatedAlwaysAsIdentity(),
  tenantId: ref(),
  approvalId: ref(),
  at: timeOfInsert(),
  actor: text().notNull(),
  action: text({ enum: approvalActions }).notNull(),
  detail: text(),
});
