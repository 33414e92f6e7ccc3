// What events and promotions hold of a person.
import { type SQL, sql } from 'drizzle-orm';
import type { Db } from '../../infra/clients/postgres.ts';
import type { Platform } from '../../infra/platform.ts';
import type { Person } from '../../schema/db/people.ts';
import { rejectedEvents } from '../../schema/db/triggers.ts';
import type { Output } from '../../schema/operations/index.ts';
import { latestVersions } from '../configuration/definitions.ts';
import { findRejected, mentioning } from '../events/rejected.ts';
import { findIdentities } from '../identities/links.ts';
import { blankGrantsOf, grantsOf } from '../promotions/grants.ts';
import { readRows, removeRows } from '../tables/tables.ts';

async function allIdsOf(db: Db, tenantId: string, { ids, addresses }: Person): Promise<string[]> {
  return [...ids, ...addresses, ...(await findIdentities(db, tenantId, ids)).map(({ id }) => id)];
}

async function theirEvents(db: Db, tenantId: string, ids: string[], { addresses }: Person): Promise<SQL | undefined> {
  const fields = (await latestVersions(db, tenantId, 'eventSources'))
    .values()
    .flatMap(({ spec }) => Object.values(spec.person));
  return mentioning(tenantId, [...fields], ids, addresses);
}

export async function findTraces(
  { db, redis }: Platform,
  tenantId: string,
  person: Person,
): Promise<Pick<Output<'people.export'>, 'identities' | 'grants' | 'rejectedEvents' | 'tableRows'>> {
  const ids = await allIdsOf(db, tenantId, person);
  const tableRows = [];
  for (const [table, { definitionId }] of await latestVersions(db, tenantId, 'tables'))
    for (const [at, values] of (await readRows(redis, definitionId, ids)).entries())
      if (values) tableRows.push({ table, key: ids[at] as string, values });
  return {
    identities: await findIdentities(db, tenantId, person.ids),
    grants: await grantsOf(db, tenantId, [...person.ids, ...person.addresses]),
    rejectedEvents: await findRejected(db, await theirEvents(db, tenantId, ids, person)),
    tableRows,
  };
}

/** Before the contact goes, and its other ids with it. */
export async function eraseTraces({ db: tx, redis }: Platform, tenantId: string, person: Person): Promise<void> {
  const ids = await allIdsOf(tx, tenantId, person);
  await blankGrantsOf(tx, tenantId, [...person.ids, ...person.addresses]);
  await tx.delete(rejectedEvents).where(await theirEvents(tx, tenantId, ids, person));
  await tx.execute(
    sql`delete from windows where tenant_id = ${tenantId} and substr(person, strpos(person, ' ') + 1) = any(${sql.param(ids)}::text[])`,
  );
  for (const { definitionId } of (await latestVersions(tx, tenantId, 'tables')).values())
    await removeRows(redis, tenantId, definitionId, ids);
}
