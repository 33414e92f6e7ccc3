// Erasing takes effect at once where it matters: the contact goes, and the addresses are opted out
// under their fingerprints. A workflow then blanks the person's rows in files and messages.
import { desc, eq } from 'drizzle-orm';
import { one } from '../../infra/clients/postgres.ts';
import { erasures } from '../../schema/db/people.ts';
import type { CheckedInput, Output } from '../../schema/operations/index.ts';
import type { Call } from '../access/call.ts';
import { channelOf } from '../audiences/addresses.ts';
import { deleteContacts } from '../contacts/contacts.ts';
import { deleteConsents } from '../suppressions/consents.ts';
import { fingerprint } from '../suppressions/fingerprints.ts';
import { hideSuppressions, suppress } from '../suppressions/suppressions.ts';
import { findPerson } from './person.ts';

function present({ id, createdAt, closedAt }: typeof erasures.$inferSelect): Output<'erasures.list'>[number] {
  return { id, createdAt: createdAt.toISOString(), closedAt: closedAt?.toISOString() ?? null };
}

export async function erasePerson(call: Call, typed: string): Promise<Output<'people.erase'>> {
  const {
    db,
    member: { tenantId },
  } = call;
  const { ids, addresses } = await findPerson(db, tenantId, typed);
  await deleteContacts(call, ids);
  for (const address of addresses) {
    const scope = { tenantId, channel: channelOf(address) };
    await suppress(db, scope, [fingerprint(address)], { reason: 'opted-out' });
    await hideSuppressions(db, scope, address);
    await deleteConsents(db, scope, [address]);
  }
  const erasure = await one(db.insert(erasures).values({ tenantId, person: { ids, addresses } }).returning());
  call.afterCommit(({ temporal }) => temporal.start('erasure', { tenantId }));
  return { ...present(erasure), contacts: ids.length, fingerprints: addresses.map(fingerprint) };
}

export async function listErasures(
  { db, member }: Call,
  { limit, offset }: CheckedInput<'erasures.list'>,
): Promise<Output<'erasures.list'>> {
  const own = db.select().from(erasures).where(eq(erasures.tenantId, member.tenantId));
  return (await own.orderBy(desc(erasures.createdAt)).limit(limit).offset(offset)).map(present);
}
