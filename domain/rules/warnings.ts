import type { Db } from '../../infra/clients/postgres.ts';
import type { ProviderSpec } from '../../schema/db/configuration.ts';
import { toMilliseconds } from '../../schema/duration.ts';
import { getFile } from '../audiences/files.ts';
import { getVersion } from '../configuration/definitions.ts';
import { getAccount } from '../providers/accounts.ts';

/** Says so if a provider's rate can't carry the rows in the time that they have. */
export function rateWarning({ name, rate }: ProviderSpec, rows: number, withinMs: number): string[] {
  const possible = Math.floor(((rate ?? Number.POSITIVE_INFINITY) * Math.max(1, withinMs)) / 1000);
  if (rows <= possible) return [];
  return [`at ${rate} a second, ${name} can send only ${possible} of ${rows} rows in time, and the rest would expire`];
}

/** What the author and the approver of a rule's version should know before it runs. */
export async function ruleWarnings(db: Db, tenantId: string, versionId: string): Promise<string[]> {
  const { spec, pins } = await getVersion(db, 'rules', versionId);
  const { rows } = await getFile(db, tenantId, (await getVersion(db, 'audiences', pins.audienceVersionId)).spec.file);
  const warnings: string[] = [];
  for (const { providerId } of pins.send) {
    warnings.push(...rateWarning((await getAccount(db, providerId)).spec, rows, toMilliseconds(spec.sendWithin)));
  }
  return warnings.map((warning) => `${warning}; raise sendWithin or the rate`);
}
