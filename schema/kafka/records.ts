import type { Channel, Outcome, SuppressionReason } from '../words.ts';

/** What a row may carry beside its address and placeholders. */
export interface RowFacts {
  contactId?: string;
  language?: string;
  market?: string;
  zone?: string;
  /** These two are of a direct message, in epoch milliseconds. */
  sendAt?: number;
  expiresAt?: number;
  /** Sharding found that the row must not be sent. */
  skip?: { reason: string; detail: string };
}

/**
 * A row of a shard, and of a batch in a lane: a batch's record is a JSON array of these.
 * The values are in the order of the audience's columns.
 */
export type ShardRow = [line: number, address: string, values: string[], facts?: RowFacts];

/** `place` is where the rows are stored. The ledger checks it, so a stray record is never taken for a batch. */
export type BatchHeaders = { batch: string; place: string; task: string; tenant: string; traceparent: string };

/** Messages that ended alike. The arrays have an entry per message. */
export interface Settlement<Result = Outcome> {
  outcome: Result;
  reason?: string;
  detail?: string;
  variant?: string;
  /** The one that decided it. */
  node?: string;
  /** The reason with which it was `unknown`, until a receipt showed that it was sent. */
  wasUnknown?: string;
  /** Only where the rule has an experiment. */
  inExperiment?: boolean;
  attempts: number;
  /** Of each message, in millionths. Only where it is known, and was paid. */
  cost?: number;
  lines: number[];
  addresses: string[];
  providerIds?: string[];
}

/** A record of the details topic. For one message, the record with the highest number wins. */
export interface OutcomeRecord {
  tenantId: string;
  taskId: string;
  channel: Channel;
  /** Of the rule, which pins those of its templates. */
  versionId: string;
  /** With a line as eight hexadecimal digits, this makes a message's id. */
  messageIdPrefix: string;
  batchId: number;
  number: number;
  at: string;
  /** By name, where it isn't the task's first. */
  provider?: string;
  settlements: Settlement[];
  /** Attempts after which a message is tried again. */
  retries?: Settlement<'pending'>[];
}

/** A record of the suppressions topic. */
export interface SuppressionRecord {
  /** The name, so that a restore can make a tenant again that its backup lacks. */
  tenant: string;
  tenantId: string;
  channel: Channel;
  addresses: string[];
  reason: SuppressionReason;
  /** Empty where it holds for all. */
  brand: string;
  topic: string;
  lifted: boolean;
  at: string;
}
