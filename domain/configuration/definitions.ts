// Senders, audiences, templates and rules are each a name with a series of immutable versions.
import { and, eq, isNull, sql } from 'drizzle-orm';
import { type Db, one } from '../../infra/clients/postgres.ts';
import { definitions, type Pins, type VersionedKind, versions } from '../../schema/db/configuration.ts';
import type { Spec } from '../../schema/operations/kinds.ts';
import type { Member } from '../access/call.ts';

export interface Version<K extends VersionedKind> {
  id: string;
  definitionId: string;
  version: number;
  spec: Spec<K>;
  pins: K extends 'rules' ? Pins : null;
}

export type Latest<K extends VersionedKind> = Version<K> & { approvedVersion: number | null };

const versionFields = {
  id: versions.id,
  definitionId: versions.definitionId,
  version: versions.version,
  spec: versions.spec,
  pins: versions.pins,
};

export async function getVersion<K extends VersionedKind>(db: Db, kind: K, id: string): Promise<Version<K>> {
  const query = db
    .select(versionFields)
    .from(versions)
    .innerJoin(definitions, eq(definitions.id, versions.definitionId))
    .where(and(eq(versions.id, id), eq(definitions.kind, kind)));
  return (await one(query)) as Version<K>;
}

/** The latest version of each, by name. */
export async function latestVersions<K extends VersionedKind>(
  db: Db,
  tenantId: string,
  kind: K,
): Promise<Map<string, Latest<K>>> {
  const rows = await db
    .select({ ...versionFields, approvedVersion: definitions.approvedVersion })
    .from(definitions)
    .innerJoin(versions, and(eq(versions.definitionId, definitions.id), eq(versions.version, definitions.version)))
    .where(and(eq(definitions.tenantId, tenantId), eq(definitions.kind, kind), isNull(definitions.deletedAt)))
    .orderBy(definitions.name);
  return new Map(rows.map((row) => [row.spec.name, row as Latest<K>]));
}

/** A name that was deleted goes on with its old versions, so a rule remembers what it has sent. */
export async function addVersion<K extends VersionedKind>(
  db: Db,
  { id: authorId, tenantId }: Member,
  kind: K,
  spec: Spec<K>,
  pins?: Pins,
): Promise<{ id: string; definitionId: string; version: number }> {
  const { id: definitionId, version } = await one(
    db
      .insert(definitions)
      .values({ tenantId, kind, name: spec.name, version: 1 })
      .onConflictDoUpdate({
        target: [definitions.tenantId, definitions.kind, definitions.name],
        set: { version: sql`${definitions.version} + 1`, deletedAt: null },
      })
      .returning(),
  );
  return one(db.insert(versions).values({ tenantId, definitionId, version, spec, pins, authorId }).returning());
}

export async function deleteDefinition(db: Db, id: string): Promise<void> {
  await db.update(definitions).set({ deletedAt: new Date(), approvedVersion: null }).where(eq(definitions.id, id));
}
