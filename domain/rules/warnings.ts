import type { Platform } from '../../infra/platform.ts';
import type { ProviderSpec } from '../../schema/db/configuration.ts';
import { toMilliseconds } from '../../schema/duration.ts';
import { audienceWarnings } from '../audiences/preview.ts';
import { quickCount } from '../audiences/selection.ts';
import { isDirect } from '../direct/scenes.ts';
import { contractWarnings } from '../money/contracts.ts';
import { getAccount } from '../providers/accounts.ts';
import { compileSends } from './content.ts';
import { type LoadedRule, selectionOf } from './loading.ts';
import { occurrences } from './occurrences.ts';
import { legsOf, providersOf, weightsOf } from './sends.ts';

/** Says so if a provider's rate can't carry the rows in the time that they have. */
export function rateWarning(
  { name, rate }: Pick<ProviderSpec, 'name' | 'rate'>,
  rows: number,
  withinMs: number,
): string[] {
  const possible = Math.floor(((rate ?? Number.POSITIVE_INFINITY) * Math.max(1, withinMs)) / 1000);
  if (rows <= possible) return [];
  return [`at ${rate} a second, ${name} can send only ${possible} of ${rows} rows in time, and the rest would expire`];
}

export function nextSendTime({ spec }: LoadedRule): number {
  const [next] = occurrences(spec.schedule, new Date());
  return Math.max(Date.now(), next?.at.getTime() ?? 0);
}

/** What is known of audiences, by name, so that many rules with one segment count it once. */
export type Surveyed = Map<string, { rows?: number; warnings: string[] }>;

/** What the author and the approver of a rule's version should know before it runs. */
export async function ruleWarnings(
  platform: Platform,
  rule: LoadedRule,
  surveyed: Surveyed = new Map(),
): Promise<string[]> {
  const { spec, pins, audience } = rule;
  const selection = selectionOf(platform, rule, nextSendTime(rule), []);
  const known = surveyed.get(audience.name) ?? {
    warnings: isDirect(spec) ? [] : await audienceWarnings(selection, audience),
  };
  surveyed.set(audience.name, known);

  const warnings = [...known.warnings];
  for (const leg of legsOf(spec)) {
    const rates = [];
    for (const name of providersOf(leg)) {
      const provider = (await getAccount(platform.db, pins.providers[name] as string)).spec;
      warnings.push(...contractWarnings(provider, selection.at));
      if (name !== leg.backup) rates.push(provider.rate ?? Number.POSITIVE_INFINITY);
    }
    const total = rates.reduce((sum, rate) => sum + rate);
    const [name, rate] =
      leg.rate && leg.rate < total
        ? [`its ${leg.channel} task`, leg.rate]
        : [
            weightsOf(leg)
              .map((one) => one.name)
              .join(' and '),
            total,
          ];
    if (leg.source || isDirect(spec) || !Number.isFinite(rate)) continue;
    known.rows ??= await quickCount(selection, audience);
    const slow = rateWarning({ name, rate }, known.rows ?? 0, toMilliseconds(spec.sendWithin));
    warnings.push(...slow.map((warning) => `${warning}; raise sendWithin or the rate`));
  }
  for (const { channel, transactional, sender, variants } of await compileSends(platform, rule)) {
    if (transactional)
      warnings.push(`its scene ${spec.scene} is transactional, so it passes opt-outs, caps and quiet hours`);
    else if (
      channel === 'sms' &&
      !sender?.optOutLine &&
      !variants.every(({ compiled }) => compiled.used.has('unsubscribe_url'))
    ) {
      warnings.push('its SMS may not say how to opt out; name a sender that has an optOutLine');
    }
  }
  if (spec.overrideCaps) warnings.push("it overrides the tenant's frequency caps");
  if (spec.experiment)
    warnings.push(
      `${spec.experiment.nodes.join(' and ')} will run for only ${spec.experiment.percent}% of its recipients`,
    );
  if (spec.hook) warnings.push(`its hook sends each recipient's address to ${new URL(spec.hook.url).host}`);
  return [...new Set(warnings)];
}
