import { z } from 'zod';
import { duration } from '../duration.ts';
import { channels } from '../words.ts';
import { name, text } from './operation.ts';

const MAX_CONTENT_LENGTH = 500_000;

export const channel = z.enum(channels);
const from = text(200).regex(/^\P{Cc}*$/u, 'must be one line');

/** The fields that all providers share. The others belong to the provider's type, and are secret. */
export const providerFields = {
  name,
  channel,
  type: name,
  from: from.optional(),
  concurrency: z.int().min(1).max(1000).default(16),
  batchSize: z.int().min(1).max(1000).optional(),
  rate: z.number().min(0.01).max(1_000_000).optional(),
  idempotent: z.boolean().default(false),
  timeout: duration.default('30s'),
};

const sender = z.strictObject({ name, channel, from, replyTo: from.optional() });

const audience = z.strictObject({
  name,
  file: z.string().regex(/^[0-9a-f]{64}$/, 'must be the id that uploading the file returned'),
  country: z
    .string()
    .regex(/^[A-Z]{2}$/, 'must be a two-letter country code, such as NL')
    .optional(),
});

const template = z.discriminatedUnion('channel', [
  z
    .strictObject({
      name,
      channel: z.literal('email'),
      subject: text(1000),
      html: text(MAX_CONTENT_LENGTH).optional(),
      text: text(MAX_CONTENT_LENGTH).optional(),
    })
    .refine(({ html, text }) => html ?? text, 'an email template needs html, text or both'),
  z.strictObject({ name, channel: z.literal('sms'), text: text(10_000) }),
]);

const schedule = z.union(
  [
    z.literal('now'),
    z.strictObject({ at: text(40), timeZone: text(64) }),
    z.strictObject({ cron: text(200), timeZone: text(64) }),
  ],
  'must be now, {at, timeZone} or {cron, timeZone}',
);

const rule = z.strictObject({
  name,
  audience: name,
  schedule,
  startWithin: duration.default('6h'),
  sendWithin: duration.default('24h'),
  send: z
    .array(z.strictObject({ channel, template: name, provider: name, sender: name.optional() }))
    .min(1)
    .refine((send) => new Set(send.map((entry) => entry.channel)).size === send.length, 'names a channel twice'),
});

/** Each kind of configuration, in the order in which they depend on each other. */
export const kinds = {
  providers: {
    singular: 'provider',
    role: 'operator',
    spec: z.looseObject(providerFields),
    columns: ['channel', 'type'],
  },
  senders: { singular: 'sender', role: 'operator', spec: sender, columns: ['channel', 'from'] },
  audiences: { singular: 'audience', role: 'editor', spec: audience, columns: ['country'] },
  templates: { singular: 'template', role: 'editor', spec: template, columns: ['channel'] },
  rules: { singular: 'rule', role: 'editor', spec: rule, columns: ['approvedVersion', 'audience', 'schedule'] },
} as const;

export type Kind = keyof typeof kinds;
export const kindNames = Object.keys(kinds) as Kind[];
export type Spec<K extends Kind> = z.output<(typeof kinds)[K]['spec']>;
export type Schedule = Spec<'rules'>['schedule'];
