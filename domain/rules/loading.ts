import { and, eq, isNull } from 'drizzle-orm';
import type { Db } from '../../infra/clients/postgres.ts';
import type { Platform } from '../../infra/platform.ts';
import { definitions, versions } from '../../schema/db/configuration.ts';
import { Refusal } from '../../schema/operations/refusal.ts';
import type { Call } from '../access/call.ts';
import type { Audience, Selection } from '../audiences/selection.ts';
import { getVersion, type Version } from '../configuration/definitions.ts';
import { type Library, pinnedLibrary } from '../configuration/library.ts';
import { isDirect } from '../direct/scenes.ts';
import { zoneOfSchedule } from '../policy/zones.ts';
import { marketsOf } from './content.ts';

/** A version of a rule with all that it pins. */
export interface LoadedRule extends Version<'rules'> {
  library: Library;
  audience: Audience;
}

export async function loadRule(db: Db, versionId: string): Promise<LoadedRule> {
  const version = await getVersion(db, 'rules', versionId);
  return withLibrary(version, await pinnedLibrary(db, version.pins));
}

export function withLibrary(version: Version<'rules'>, library: Library): LoadedRule {
  return {
    ...version,
    library,
    audience: isDirect(version.spec) ? { name: '' } : library('audiences', version.spec.audience).spec,
  };
}

/** The ids of a rule and of its latest version. */
export async function findRule({ db, member }: Call, name: string): Promise<{ ruleId: string; versionId: string }> {
  const [found] = await db
    .select({ ruleId: definitions.id, versionId: versions.id })
    .from(definitions)
    .innerJoin(versions, and(eq(versions.definitionId, definitions.id), eq(versions.version, definitions.version)))
    .where(
      and(
        eq(definitions.tenantId, member.tenantId),
        eq(definitions.kind, 'rules'),
        eq(definitions.name, name),
        isNull(definitions.deletedAt),
      ),
    );
  if (!found) throw new Refusal('not-found', `There is no rule named ${name}.`);
  return found;
}

export function selectionOf(
  platform: Platform,
  { tenantId, library, spec }: LoadedRule,
  at: number,
  attributes: string[],
): Selection {
  return {
    platform,
    tenantId,
    library,
    at,
    zone: zoneOfSchedule(spec.schedule),
    attributes,
    markets: marketsOf(spec, library),
  };
}
