import type { Platform } from '../../infra/platform.ts';
import type { RowFacts } from '../../schema/kafka/records.ts';
import type { LedgerRow } from '../ledger/lease.ts';
import type { Content } from '../templates/template.ts';
import type { Job } from './job.ts';

export interface Message extends LedgerRow {
  id: string;
  values: string[];
  facts: RowFacts | undefined;
  /** These two are set by the render node. */
  content: Content | undefined;
  unsubscribeUrl: string | undefined;
}

/** One pass of one batch through the chain. */
export interface Pass {
  platform: Platform;
  job: Job;
  batchId: number;
  startedAt: number;
}

export type NodeVerdict = { outcome: 'skipped' | 'failed'; reason: string; detail?: string } | { deferUntil: number };

export interface ChainNode {
  name: string;
  /** Whether the platform operator may bypass it. Never true of a check that the law asks for. */
  optional: boolean;
  /** What becomes of a batch when `run` throws because something that it needs is down. */
  whenDown: 'pass' | 'defer';
  /** A message without a verdict passes. */
  run(pass: Pass, messages: Message[]): Promise<Map<Message, NodeVerdict>>;
  /** Takes back what `run` did, now or in a pass that was killed, for messages that did not leave. */
  undo?(pass: Pass, messages: Message[]): Promise<void>;
}

export function verdictsOf(
  messages: Message[],
  judge: (message: Message) => NodeVerdict | undefined,
): Map<Message, NodeVerdict> {
  const verdicts = new Map<Message, NodeVerdict>();
  for (const message of messages) {
    const verdict = judge(message);
    if (verdict) verdicts.set(message, verdict);
  }
  return verdicts;
}
