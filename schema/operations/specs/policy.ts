// What holds for all of a tenant's messages. Rules don't pin these: a change reaches running tasks.
import { z } from 'zod';
import { duration, toMilliseconds } from '../../duration.ts';
import { name } from '../operation.ts';
import { country } from './audience.ts';
import { brand, channel, language, market as marketName, oneLine, timeZone } from './fields.ts';

export const market = z.strictObject({
  name,
  timeZone: timeZone.optional(),
  language: language.optional(),
  country: country.optional(),
  senders: z.partialRecord(channel, name).optional(),
});

export const topic = z.strictObject({ name, label: oneLine(100).optional(), description: oneLine(300).optional() });

export const cap = z
  .strictObject({
    name,
    max: z.int().min(1).max(1000).optional(),
    per: z.enum(['hour', 'day', 'week']).optional(),
    minGap: duration.refine((text) => !(toMilliseconds(text) > toMilliseconds('7d')), 'can be at most 7d').optional(),
    channel: channel.optional(),
    brand: brand.optional(),
    scene: name.optional(),
    campaign: name.optional(),
    each: z
      .array(z.enum(['channel', 'brand', 'scene', 'campaign']))
      .max(4)
      .optional(),
  })
  .refine(({ max, per, minGap }) => !max === !per && (max ?? minGap), 'needs max and per, or minGap, or all three');

const channels = z.array(channel).min(1).max(20);
const markets = z.array(marketName).min(1).max(300).optional();
const clock = z.string().regex(/^([01]?\d|2[0-3]):[0-5]\d$/, 'must be a time such as "21:00"');

export const quietHours = z.strictObject({
  name,
  channels,
  markets,
  from: clock,
  to: clock,
  action: z.enum(['defer', 'drop']).default('defer'),
  timeZone: timeZone.optional(),
});

export const blockedWords = z.strictObject({
  name,
  channels: channels.optional(),
  markets,
  words: z.array(oneLine(100)).min(1).max(20_000),
});

export const consentRequirement = z.strictObject({ name, channels, markets });
