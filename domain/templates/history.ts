import { and, desc, eq, sql } from 'drizzle-orm';
import { members } from '../../schema/db/access.ts';
import { definitions, versions } from '../../schema/db/configuration.ts';
import type { CheckedInput, Output } from '../../schema/operations/index.ts';
import { Refusal } from '../../schema/operations/refusal.ts';
import type { Call } from '../access/call.ts';
import { getVersion, type Version } from '../configuration/definitions.ts';
import { diffSpecs } from '../configuration/diff.ts';

/** Newest first. An archived template still has its versions. */
function versionsOf({ db, member }: Call, name: string, only?: number) {
  return db
    .select({
      version: versions.version,
      draft: sql<boolean>`${versions.spec} @> '{"draft": true}'`,
      author: members.name,
      createdAt: versions.createdAt,
      id: versions.id,
    })
    .from(definitions)
    .innerJoin(versions, eq(versions.definitionId, definitions.id))
    .innerJoin(members, eq(members.id, versions.authorId))
    .where(
      and(
        eq(definitions.tenantId, member.tenantId),
        eq(definitions.kind, 'templates'),
        eq(definitions.name, name),
        only === undefined ? undefined : eq(versions.version, only),
      ),
    )
    .orderBy(desc(versions.version));
}

export async function listVersions(call: Call, name: string): Promise<Output<'templates.versions'>> {
  const found = await versionsOf(call, name);
  if (found.length === 0) throw new Refusal('not-found', `There is no template named ${name}.`);
  return found.map((version) => ({ ...version, createdAt: version.createdAt.toISOString() }));
}

/** The latest, unless a version is named. */
export async function templateAt(call: Call, name: string, version?: number): Promise<Version<'templates'>> {
  const [found] = await versionsOf(call, name, version).limit(1);
  if (found) return getVersion(call.db, 'templates', found.id);
  throw new Refusal('not-found', `There is no ${version ? `version ${version} of a ` : ''}template named ${name}.`);
}

export async function diffVersions(
  call: Call,
  { name, from, to }: CheckedInput<'templates.diff'>,
): Promise<Output<'templates.diff'>> {
  const after = await templateAt(call, name, to);
  const before = await templateAt(call, name, from ?? Math.max(1, after.version - 1));
  return { from: before.version, to: after.version, diff: await diffSpecs(name, before, after) };
}
