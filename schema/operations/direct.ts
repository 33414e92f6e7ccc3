import { z } from 'zod';
import { outcomes } from '../words.ts';
import { id, moment, name, operation, text, timestamp } from './operation.ts';
import { recipientErrors } from './refusal.ts';
import { country } from './specs/audience.ts';
import { channel } from './specs/fields.ts';

const MAX_RECIPIENTS = 1000;

const data = z.record(z.string(), z.unknown());
// Anything more is checked for each recipient by itself, so that one can't spoil the request.
const field = z.string().nullish();
const recipient = z.strictObject({
  contact: field.describe("a contact's id; the other fields replace its own"),
  email: field,
  phone: field,
  language: field,
  market: field,
  timeZone: field,
  brand: field,
  data: data.optional().describe("replaces the event's"),
});
export type Recipient = z.output<typeof recipient>;

const accepted = z.object({
  accepted: z.int(),
  rejected: z.int(),
  recipients: z
    .array(
      z.object({
        messages: z.array(z.object({ channel, id })).optional(),
        error: z.object({ code: z.enum(recipientErrors), message: z.string() }).optional(),
      }),
    )
    .describe('in the order of the request'),
});
export type Accepted = z.output<typeof accepted>;

const status = z.object({
  id,
  task: id,
  rule: z.string(),
  channel,
  address: z.string(),
  outcome: z.enum([...outcomes, 'pending']),
  state: z.string().nullable().describe('of one that was sent: the furthest that its receipts say'),
  reason: z.string().nullable(),
  detail: z.string().nullable(),
  providerId: z.string().nullable(),
  cost: z.number().nullable(),
  waitsUntil: timestamp.nullable(),
  expiresAt: timestamp,
  fallback: id.nullable().describe('the message that took its place on the next channel'),
  attempts: z.array(
    z.object({ at: timestamp, provider: z.string(), result: z.string(), detail: z.string().nullable() }),
  ),
});
export type Status = z.output<typeof status>;

export const directOperations = {
  'messages.send': operation({
    method: 'post',
    path: '/messages',
    summary: "Send an event's messages, as its scene says",
    role: 'editor',
    queues: true,
    headers: { idempotencyKey: 'Idempotency-Key' },
    input: z.strictObject({
      event: name.describe("a scene's name"),
      to: z
        .union([recipient, z.array(recipient).min(1).max(MAX_RECIPIENTS)])
        .describe('such as {email: ann@example.com}, or a list'),
      data: data.optional().describe('placeholders, such as {order: 1042}'),
      sendAt: moment.optional().describe('not before this time, up to 30 days ahead'),
      expiresAt: moment.optional().describe('not after this time, up to 7 days later'),
      country: country.optional().describe('of phone numbers that have no country code'),
      idempotencyKey: text(255)
        .regex(/^[!-~]([ -~]*[!-~])?$/, 'must be ASCII')
        .optional()
        .describe('a repeat with this key gives the same ids'),
    }),
    output: accepted,
    command: { name: 'messages send', arguments: ['event'], structured: ['to', 'data'] },
  }),
  'messages.get': operation({
    method: 'get',
    path: '/messages/{id}',
    summary: 'Show a direct message or a fallback, with its attempts',
    role: 'viewer',
    input: z.strictObject({ id }),
    output: status,
    command: { name: 'messages show' },
  }),
  'messages.cancel': operation({
    method: 'post',
    path: '/messages/{id}/cancel',
    summary: 'Cancel a direct message that still waits, or its fallback',
    role: 'editor',
    input: z.strictObject({ id }),
    output: status,
    command: { name: 'messages cancel' },
  }),
};
