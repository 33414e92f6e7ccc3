import { z } from 'zod';
import { findingKinds } from '../words.ts';
import { id, moment, name, operation, page, text, timestamp } from './operation.ts';
import { date } from './specs/money.ts';

const total = z.int().min(0).optional();

/** Of the messages that a vendor took on one day, in UTC. Each message counts once. */
export const summary = z.object({
  sent: total,
  delivered: total,
  bounced: total,
  undelivered: total,
  opened: total,
  clicked: total,
  complained: total,
  billed: total.describe('messages'),
  cost: z.number().min(0).optional(),
});
export type Summary = z.output<typeof summary>;

const taken = z.object({
  accepted: z.int(),
  rejected: z.int(),
  problems: z.array(z.string()).describe('the first few'),
});
export type Taken = z.output<typeof taken>;

const finding = z.object({
  provider: z.string(),
  day: z.string(),
  kind: z.enum(findingKinds),
  text: z.string(),
  foundAt: timestamp,
  resolvedAt: timestamp.nullable(),
});
const findingColumns = ['provider', 'day', 'kind', 'text', 'resolvedAt'];

const conversion = z
  .strictObject({
    id: text(200).describe("your own, such as the order's; a repeat counts once"),
    contact: text(200).optional(),
    address: text(320).optional(),
    value: z.number().min(0).max(1e9).default(0),
    at: moment.optional(),
  })
  .refine(({ contact, address }) => !contact !== !address, 'needs either contact or address');

export const receiptOperations = {
  'receipts.upload': operation({
    method: 'post',
    path: '/providers/{provider}/receipts',
    summary: "Take a provider's receipts from a file: CSV, or a bounce or complaint as it was mailed",
    role: 'operator',
    upload: 'application/octet-stream',
    input: z.strictObject({
      provider: name,
      format: z.enum(['csv', 'mail']).default('csv').describe('csv or mail; by default mail for .eml'),
      encoding: text(40).default('utf-8').describe('of a CSV file'),
    }),
    output: taken,
    audited: ['accepted', 'rejected'],
  }),
  'receipts.collect': operation({
    method: 'post',
    path: '/providers/{provider}/collect',
    summary: "Collect a provider's receipts from its API and its files now",
    role: 'operator',
    input: z.strictObject({
      provider: name,
      backfill: z.boolean().optional().describe('start again from the oldest; nothing counts twice'),
    }),
    output: z.object({ workflowId: z.string() }),
    audited: ['backfill'],
    command: { name: 'receipts collect' },
  }),
  'receipts.sources': operation({
    method: 'get',
    path: '/receipts/sources',
    summary: "Show how each provider's receipts come, and whether collecting them works",
    role: 'operator',
    input: z.strictObject({}),
    output: z.array(
      z.object({
        provider: z.string(),
        ways: z.array(z.string()),
        callbackUrl: z.string().nullable(),
        queued: z.int().describe('not yet applied, or waiting for their message'),
        collectedAt: timestamp.nullable(),
        failure: z.string().nullable(),
      }),
    ),
    command: { name: 'receipts sources' },
  }),
  'conversions.add': operation({
    method: 'post',
    path: '/conversions',
    summary: 'Report purchases or other goals, and credit each to a message',
    role: 'editor',
    queues: true,
    input: z.strictObject({ conversions: z.array(conversion).min(1).max(1000) }),
    output: z.array(
      z.object({
        id: z.string(),
        message: id.nullable().describe('the one that it is credited to'),
        error: z.string().optional(),
      }),
    ),
    command: { name: 'conversions add', arguments: ['conversions'], structured: ['conversions'] },
  }),
  'reconciliation.run': operation({
    method: 'post',
    path: '/providers/{provider}/reconcile',
    summary: "Check one day of a provider's reports now, and give the findings",
    role: 'operator',
    lengthy: true,
    input: z.strictObject({
      provider: name,
      day: date.describe('on which the messages were sent, in UTC'),
      summary: summary.strict().optional().describe("the vendor's totals, where Fanfare can't fetch them"),
    }),
    output: z.array(finding),
    audited: ['day'],
    command: { name: 'reconciliation run', structured: ['summary'], columns: findingColumns },
  }),
  'reconciliation.findings': operation({
    method: 'get',
    path: '/findings',
    summary: "List where vendors' reports didn't hold, latest day first",
    role: 'operator',
    input: z.strictObject({ provider: name.optional().describe('only of this provider'), ...page }),
    output: z.array(finding),
    command: { name: 'reconciliation findings', columns: findingColumns },
  }),
  'sentinels.seen': operation({
    method: 'post',
    path: '/sentinels/seen',
    summary: 'Report that a message has arrived at a sentinel address',
    role: 'operator',
    queues: true,
    input: z.strictObject({
      address: text(320),
      at: moment.optional().describe('when it arrived; a repeat with the same time counts once'),
    }),
    output: z.object({ address: z.string() }),
    command: { name: 'sentinels seen', arguments: ['address'] },
  }),
};
