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
  const byAddress = new Map<string, Known[]>();

  function note(id: string, { email, phone }: Omit<Known, 'id'>): void {
    const contact = byId.get(id) ?? { id };
    byId.set(id, contact);
    if (email !== undefined) contact.email = email;
    if (phone !== undefined) contact.phone = phone;
    for (const address of [email, phone]) {
      const others = address ? byAddress.get(address) : undefined;
      if (address && !others) byAddress.set(address, [contact]);
      else if (others && !others.includes(contact)) others.push(contact);
    }
  }
  const having = (field: 'email' | 'phone', address?: string | null): Known[] =>
    (address && byAddress.get(address)?.filter((contact) => contact[field] === address)) || [];

  for (const contact of await withAddressesOf(tx, tenantId, unnamed)) note(contact.id, contact);
  // Ids that are made together lie together in the index.
  const idPrefix = randomUUID().slice(0, -4);
  return changes.map((change, index) => {
    const { email, phone } = change;
    const byEmail = change.id ? [{ id: change.id }] : having('email', email);
    // People share a phone, so it doesn't match a contact who has another email address.
    const [match, other] =
      byEmail.length > 0 ? byEmail : having('phone', phone).filter((contact) => !email || !contact.email);
    if (other) return undefined;
    const id = match?.id ?? idPrefix + index.toString(16).padStart(4, '0');
    note(id, change);
    return id;
  });
}

// The tenant is kept from the planner. During a first import the statistics say that it has no
// contacts, and Postgres would read all of them for every page.
async function withAddressesOf(tx: Db, tenantId: string, changes: Prepared[]): Promise<Known[]> {
  const anyOf = (addresses: (string | null | undefined)[]) =>
    sql`any(string_to_array(${addresses.filter(Boolean).join('\n')}, e'\n'))`;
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
