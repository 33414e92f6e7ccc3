// A rule's `send` entries and their fallbacks each get a task.
import type { Spec } from '../../schema/operations/kinds.ts';
import type { Send } from '../../schema/operations/specs/rule.ts';
import type { Channel, FallbackCause } from '../../schema/words.ts';

type Rule = Pick<Spec<'rules'>, 'send'>;

export interface Leg extends Send {
  /** The channel whose rows fall back to this one. */
  source?: Channel;
  /** The channel that the rows began on. */
  first: Channel;
  on?: FallbackCause[];
}

/** Each stands before its fallback. */
export function legsOf({ send }: Rule): Leg[] {
  return send.flatMap(({ fallback = [], ...first }) =>
    [first, ...fallback].map((leg, at, all) => ({ ...leg, first: first.channel, source: all[at - 1]?.channel })),
  );
}

export function legOn(rule: Rule, channel: Channel): Leg | undefined {
  return legsOf(rule).find((leg) => leg.channel === channel);
}

export function legAfter(rule: Rule, channel: Channel): Leg | undefined {
  return legsOf(rule).find(({ source }) => source === channel);
}

/** The providers that share its rows, the heaviest first. */
export function weightsOf({ provider, providers = {} }: Send): { name: string; weight: number }[] {
  if (provider) return [{ name: provider, weight: 1 }];
  return Object.entries(providers)
    .map(([name, weight]) => ({ name, weight }))
    .sort((a, b) => b.weight - a.weight || a.name.localeCompare(b.name));
}

export function providersOf(send: Send): string[] {
  return [...weightsOf(send).map(({ name }) => name), ...(send.backup ? [send.backup] : [])];
}
