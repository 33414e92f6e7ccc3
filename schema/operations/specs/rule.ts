import { z } from 'zod';
import { duration, toMilliseconds } from '../../duration.ts';
import { fallbackCauses } from '../../words.ts';
import { name, text } from '../operation.ts';
import { condition } from './condition.ts';
import { channel, limited, placeholderName, placeholders, rate, timeZone, url } from './fields.ts';
import { inlineTemplate } from './template.ts';

const localTime = z.boolean().optional();
const day = z
  .string()
  .regex(/^2\d{3}-\d\d-\d\d([ T]\d\d:\d\d)?$/, 'must be a date such as 2027-07-05, with a time if you like');

const schedule = z.union(
  [
    z.literal('now'),
    z.strictObject({ at: text(40), timeZone, localTime }),
    z.strictObject({ cron: text(200), timeZone, localTime }),
  ],
  'must be now, {at, timeZone} or {cron, timeZone}',
);

const template = z.union([name, inlineTemplate], "must be a template's name, or its content");
const percent = z.number().gt(0).lt(100);

function distinct(keys: string[]): boolean {
  return new Set(keys).size === keys.length;
}

const variant = z
  .strictObject({
    name,
    template,
    weight: z.number().min(0).max(1_000_000).optional(),
    when: condition.optional(),
    disabled: z.boolean().optional(),
  })
  .refine(({ weight, when }) => weight === undefined || !when, 'takes weight or when, not both');
export type VariantSpec = z.output<typeof variant>;

const winner = z.strictObject({ test: percent, after: duration, by: z.enum(['opened', 'clicked', 'converted']) });
export type Winner = z.output<typeof winner>;

const sendFields = z.strictObject({
  channel,
  template: template.optional(),
  variants: z
    .array(variant)
    .min(1)
    .max(20)
    .refine((variants) => distinct(variants.map(({ name }) => name)), 'names a variant twice')
    .optional(),
  provider: name.optional(),
  providers: limited(name, z.number().gt(0).max(1_000_000), 10).optional(),
  backup: name.optional(),
  sender: name.optional(),
  rate: rate.optional(),
  track: z
    .array(z.enum(['opens', 'clicks']))
    .max(2)
    .optional(),
  winner: winner.optional(),
  keepFor: duration
    .refine((text) => !(toMilliseconds(text) > toMilliseconds('730d')), 'can be at most 730d')
    .optional(),
});
export type Send = z.output<typeof sendFields>;

function checkSend(
  { channel, template, variants, provider, providers = {}, backup, keepFor, track, winner }: Send,
  context: z.RefinementCtx,
): void {
  const faults: [unknown, string][] = [
    [!template === !variants, 'needs either template or variants'],
    [!provider === (Object.keys(providers).length === 0), 'needs either provider, or providers with their weights'],
    [backup && (backup === provider || Object.hasOwn(providers, backup)), "can't be its own backup"],
    [keepFor && channel !== 'inbox', 'takes keepFor only for the inbox'],
    [track?.includes('opens') && channel !== 'email', 'can track opens only for email'],
    [
      winner &&
        (variants ?? []).filter(({ when, weight, disabled }) => !when && weight !== 0 && !disabled).length === 0,
      'needs variants to find a winner',
    ],
  ];
  for (const [found, message] of faults) if (found) context.addIssue({ code: 'custom', message });
}

const fallback = sendFields
  .extend({ on: z.array(z.enum(fallbackCauses)).min(1).max(10).optional() })
  .superRefine(checkSend);

const sends = z
  .array(sendFields.extend({ fallback: z.array(fallback).max(10).optional() }).superRefine(checkSend))
  .min(1)
  .refine(
    (all) => distinct(all.flatMap((one) => [one, ...(one.fallback ?? [])]).map(({ channel }) => channel)),
    'names a channel twice',
  );

const hook = z.strictObject({
  url,
  fallback: z.enum(['send', 'skip', 'wait']),
  timeout: duration.refine((text) => !(toMilliseconds(text) > 2000), 'can be at most 2s').default('1s'),
  sends: z.array(placeholderName).max(200).default([]),
  adds: z.array(placeholderName).max(200).default([]),
});
export type Hook = z.output<typeof hook>;

const attributeWithin = duration
  .refine((text) => !(toMilliseconds(text) > toMilliseconds('90d')), 'can be at most 90d')
  .optional();

export const scene = z
  .strictObject({
    name,
    transactional: z.boolean().default(false),
    topic: name.optional(),
    placeholders: placeholders.optional(),
    send: sends.optional(),
    sendWithin: duration
      .refine((text) => !(toMilliseconds(text) > toMilliseconds('7d')), 'can be at most 7d')
      .optional(),
    campaign: name.optional(),
    attributeWithin,
  })
  .refine(
    ({ send, sendWithin, campaign, attributeWithin }) => send || !(sendWithin ?? campaign ?? attributeWithin),
    'takes sendWithin, campaign and attributeWithin only with send',
  )
  .refine(({ name, send }) => !send || name.length <= 90, 'with send, its name can have at most 90 characters');

export const rule = z.strictObject({
  name,
  audience: name,
  schedule,
  startWithin: duration.default('6h'),
  sendWithin: duration.default('24h'),
  send: sends,
  markets: z
    .array(name)
    .min(1)
    .max(100)
    .refine((names) => distinct(names.map((one) => one.toLowerCase())), 'names a market twice')
    .optional(),
  validFrom: day.optional(),
  validUntil: day.optional(),
  prepareAhead: duration
    .refine((text) => !(toMilliseconds(text) > toMilliseconds('1d')), 'can be at most 1d')
    .optional(),
  overlap: z.enum(['skip', 'wait', 'allow']).optional(),
  priority: z.int().min(-100).max(100).optional(),
  scene: name.optional(),
  campaign: name.optional(),
  topic: name.optional(),
  placeholders: placeholders.optional(),
  holdout: percent.optional(),
  attributeWithin,
  overrideCaps: z.boolean().optional(),
  hook: hook.optional(),
  experiment: z.strictObject({ percent, nodes: z.array(name).min(1).max(20) }).optional(),
});
