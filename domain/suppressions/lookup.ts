import { and, eq, sql } from 'drizzle-orm';
import type { Db } from '../../infra/clients/postgres.ts';
import { suppressions } from '../../schema/db/people.ts';
import type { SuppressionReason } from '../../schema/words.ts';
import { addressHash } from '../audiences/addresses.ts';
import { fingerprint } from './fingerprints.ts';
import type { Scope } from './suppressions.ts';

export type Found = [address: string, reason: SuppressionReason, brand: string, topic: string];

export async function hasErased(db: Db, tenantId: string): Promise<boolean> {
  const erased = and(eq(suppressions.tenantId, tenantId), sql`address like 'sha256:%'`);
  return (await db.select({ address: suppressions.address }).from(suppressions).where(erased).limit(1)).length > 0;
}

/** `@mail.example.com`, `@example.com` and `@com`, for an address at the first. */
function domainsOf(host: string): string[] {
  return host.split('.').map((_, at, labels) => `@${labels.slice(at).join('.')}`);
}

/** The suppressions of each address: its own, its domain's, and those from before it was erased. */
export async function findSuppressions(
  db: Db,
  { tenantId, channel }: Scope,
  addresses: string[],
  erasedToo = true,
): Promise<Map<string, Found[]>> {
  const byHost = Map.groupBy(channel === 'email' ? addresses : [], (address) =>
    address.slice(address.indexOf('@') + 1),
  );
  const wanted = [...addresses, ...new Set([...byHost.keys()].flatMap(domainsOf))];
  const hashes = erasedToo ? addresses.map(addressHash) : [];
  // No address holds a line feed, and one text is cheaper to send and to split than an array.
  const { rows } = await db.execute<{ found: Found[] | null }>(sql`
    select json_agg(json_build_array(address, reason, brand, topic)) as found from (
      select * from suppressions where address = any(string_to_array(${wanted.join('\n')}, e'\n'))
      union all
      select * from suppressions
      where address like 'sha256:%' and split_part(address, ':', 2)::int = any(${`{${hashes}}`}::int[])
    ) s where tenant_id = ${tenantId} and channel = ${channel}`);

  const byAddress = new Map<string, Found[]>();
  for (const found of rows[0]?.found ?? []) {
    for (const address of meantBy(found[0])) byAddress.set(address, [...(byAddress.get(address) ?? []), found]);
  }
  return byAddress;

  function meantBy(stored: string): string[] {
    if (channel === 'email' && stored.startsWith('@'))
      return [...byHost].flatMap(([host, some]) => (domainsOf(host).includes(stored) ? some : []));
    if (!stored.startsWith('sha256:')) return [stored];
    const short = Number(stored.split(':')[1]);
    return addresses.filter((address, at) => hashes[at] === short && fingerprint(address) === stored);
  }
}
