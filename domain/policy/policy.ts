import { eq, sql } from 'drizzle-orm';
import type { Db } from '../../infra/clients/postgres.ts';
import { type Grants, tenants } from '../../schema/db/access.ts';
import type { PolicyKind, Spec } from '../../schema/operations/kinds.ts';
import type { Channel } from '../../schema/words.ts';
import { approvedVersions, latestVersions } from '../configuration/definitions.ts';
import { hasErased } from '../suppressions/lookup.ts';
import { readGrants } from '../tenants/grants.ts';
import { defaultQuietPeriods, type QuietPeriod } from './quiet-hours.ts';
import { WordFinder } from './words.ts';

interface Scoped {
  channels?: Channel[];
  markets?: string[];
}

/** What holds for all of a tenant's messages, as it is now. */
export interface Policy {
  caps: Spec<'caps'>[];
  budgets: Spec<'budgets'>[];
  grants: Grants;
  hasErased: boolean;
  market(name?: string): Spec<'markets'> | undefined;
  quietPeriods(channel: Channel, market?: string): QuietPeriod[];
  needsConsent(channel: Channel, market?: string): boolean;
  /** The lists that hold in any of these markets; all lists where none are given. */
  wordLists(
    channel: Channel,
    markets?: (string | undefined)[],
  ): { name: string; markets?: string[]; finder: WordFinder }[];
}

export function sameName(one?: string, other?: string): boolean {
  return one?.toLowerCase() === other?.toLowerCase();
}

function holdsFor({ channels, markets }: Scoped, channel: Channel, market?: string): boolean {
  return (channels?.includes(channel) ?? true) && (markets?.some((name) => sameName(name, market)) ?? true);
}

export async function readPolicy(db: Db, tenantId: string): Promise<Policy> {
  const all = async <K extends PolicyKind>(kind: K): Promise<Spec<K>[]> =>
    [...(await latestVersions(db, tenantId, kind)).values()].map(({ spec }) => spec);
  const markets = await all('markets');
  const quietHours = await all('quietHours');
  const requirements = await all('consentRequirements');
  const lists = (await all('blockedWords')).map(({ words, ...list }) => ({ ...list, finder: new WordFinder(words) }));
  return {
    caps: [...(await approvedVersions(db, tenantId, 'caps')).values()].map(({ spec }) => spec),
    budgets: await all('budgets'),
    grants: await readGrants(db, tenantId),
    hasErased: await hasErased(db, tenantId),
    market: (name) => markets.find((market) => sameName(market.name, name)),
    quietPeriods(channel, market) {
      const own = quietHours.filter((period) => holdsFor(period, channel, market));
      return own.length > 0 ? own : defaultQuietPeriods[channel];
    },
    needsConsent: (channel, market) => requirements.some((requirement) => holdsFor(requirement, channel, market)),
    wordLists: (channel, wanted) =>
      lists.filter((list) => (wanted ?? [list.markets?.[0]]).some((market) => holdsFor(list, channel, market))),
  };
}

/** Each turn learns the number as it takes its lease, and reads the policy again if it is new. */
export async function announcePolicy(tx: Db, tenantId: string): Promise<void> {
  await tx
    .update(tenants)
    .set({ policyVersion: sql`${tenants.policyVersion} + 1` })
    .where(eq(tenants.id, tenantId));
}
