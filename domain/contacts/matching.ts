// Finds the contact that a change without an id is about.
import { randomUUID } from 'node:crypto';
import { sql } from 'drizzle-orm';
import type { Db } from '../../infra/clients/postgres.ts';
import type { Prepared } from './changes.ts';

type Known = Pick<Prepared, 'email' | 'phone'> & { id: string };

/** An id for each change, in their order; none where several contacts have its address. */
export async function matchContacts(tx: Db, tenantId: string, changes: Prepared[]): Promise<(string | undefined)[]> {
  const unnamed = changes.filter(({ id }) => !id);
  if (unnamed.length === 0) return changes.map(({ id }) => id);
  const byId = new Map<string, Known>();
  const byKey = new Map<string, Set<string>>();
  // People share a phone, so a change with an email address matches by phone only a contact who has none.
  const keysOf = ({ email, phone }: Known): string[] =>
    [email, phone, !email && phone && `only ${phone}`].filter((key) => typeof key === 'string');

  function note(id: string, { email, phone }: Omit<Known, 'id'>): void {
    const before = byId.get(id);
    const after = {
      id,
      email: email === undefined ? before?.email : email,
      phone: phone === undefined ? before?.phone : phone,
    };
    byId.set(id, after);
    for (const key of before ? keysOf(before) : []) byKey.get(key)?.delete(id);
    for (const key of keysOf(after)) if (!byKey.get(key)?.add(id)) byKey.set(key, new Set([id]));
  }

  for (const contact of await withAddressesOf(tx, tenantId, unnamed)) note(contact.id, contact);
  // Ids that are made together lie together in the index.
  const idPrefix = randomUUID().slice(0, -4);
  return changes.map((change, index) => {
    const { email, phone } = change;
    const byEmail = byKey.get(email ?? '');
    const [match, other] = change.id
      ? [change.id]
      : byEmail?.size
        ? byEmail
        : (byKey.get(email ? `only ${phone}` : (phone ?? '')) ?? []);
    if (other) return undefined;
    const id = match ?? idPrefix + index.toString(16).padStart(4, '0');
    note(id, change);
    return id;
  });
}

// The planner is left only the indexes of addresses. During a first import the statistics say that
// the tenant has no contacts, and it would read all of them for every page.
async function withAddressesOf(tx: Db, tenantId: string, changes: Prepared[]): Promise<Known[]> {
  const anyOf = (addresses: (string | null | undefined)[]) =>
    sql`any(string_to_array(${addresses.filter(Boolean).join('\n')}, e'\n'))`;
  await tx.execute(sql`set local enable_seqscan = off`);
  const { rows } = await tx.execute<{ found: [string, string | null, string | null][] | null }>(sql`
    select json_agg(json_build_array(id, email, phone)) as found from (
      select * from contacts where email = ${anyOf(changes.map(({ email }) => email))}
      union all select * from contacts where phone = ${anyOf(changes.map(({ email, phone }) => (email ? null : phone)))}
      union all select * from contacts where email is null and phone = ${anyOf(changes.map(({ email, phone }) => email && phone))}
      offset 0
    ) anyones
    where tenant_id = ${tenantId}`);
  return (rows[0]?.found ?? []).map(([id, email, phone]) => ({ id, email, phone }));
}
