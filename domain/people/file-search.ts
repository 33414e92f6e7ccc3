import { and, eq, gte, sql } from 'drizzle-orm';
import { parsePhoneNumberFromString } from 'libphonenumber-js';
import type { Db } from '../../infra/clients/postgres.ts';
import { MissingObject } from '../../infra/clients/store.ts';
import type { Platform } from '../../infra/platform.ts';
import { files } from '../../schema/db/configuration.ts';
import { imports, type Person } from '../../schema/db/people.ts';
import { addressesAnywhere, addressReader, channelOf } from '../audiences/addresses.ts';
import type { FileRow } from '../audiences/csv.ts';
import { readLines, type StoredFile } from '../audiences/files.ts';
import { contactImporter } from '../imports/contacts.ts';

/** Where the digit zero is in ASCII, and in the full-width, Arabic and Persian digits. */
const ZEROS = [0x30, 0xff10, 0x660, 0x6f0];

export interface FoundRow {
  row: FileRow;
  addresses: string[];
}

export function filesOf(db: Db, tenantId: string, since = new Date(0)): Promise<StoredFile[]> {
  return db
    .select()
    .from(files)
    .where(and(eq(files.tenantId, tenantId), gte(files.createdAt, since)));
}

/** Matches every page that may hold the person, however their address was typed, so that few need parsing. */
function traceOf({ ids, addresses }: Person): RegExp {
  const digit = (value: string): string =>
    `[${ZEROS.map((zero) => String.fromCodePoint(zero + Number(value))).join('')}]`;
  const traces = addresses.map((address) =>
    address.includes('@')
      ? RegExp.escape(/^[!-?A-~]*/.exec(address)?.[0].slice(0, -1) ?? '')
      : [...address.slice(-6)].map(digit).join('\\D{0,4}'),
  );
  return new RegExp([...traces, ...ids.map((id) => RegExp.escape(JSON.stringify(id)))].join('|'), 'i');
}

/** The person's rows in one stored file. */
export async function searchFile({ db, store }: Platform, file: StoredFile, person: Person): Promise<FoundRow[]> {
  const named = await db.execute<{ country: string }>(sql`
    select spec ->> 'country' as country from versions where tenant_id = ${file.tenantId} and spec ->> 'file' = ${file.id}
    union select country from tasks where tenant_id = ${file.tenantId} and file_id = ${file.id}
    union select options ->> 'country' from imports where tenant_id = ${file.tenantId} and file_id = ${file.id}`);
  const countries = named.rows.flatMap(({ country }) => country ?? []);
  // A file that names no country may still hold their number as it is dialled at home.
  if (countries.length === 0)
    countries.push(
      ...person.addresses.flatMap(
        (address) => (address.includes('@') ? undefined : parsePhoneNumberFromString(address)?.country) ?? [],
      ),
    );
  const isImported =
    (await db.$count(imports, and(eq(imports.tenantId, file.tenantId), eq(imports.fileId, file.id)))) > 0;
  const idAt =
    (isImported ? contactImporter.keyColumns : ['contact_id'])
      .map((name) => file.columns.indexOf(name))
      .find((at) => at >= 0) ?? -1;
  const listedAt = file.columns.indexOf('address');
  const readers = (countries.length > 0 ? countries : [undefined]).map((country) => ({
    country,
    read: addressReader(file.columns, country),
  }));
  const addressesOf = ([, values, shifted]: FileRow): string[] =>
    readers.flatMap(({ country, read }) =>
      shifted
        ? addressesAnywhere(values, country)
        : [
            ...read(values),
            ...(isImported && listedAt >= 0 ? addressesAnywhere([values[listedAt] ?? ''], country) : []),
          ],
    );

  const hasEmail = person.addresses.some((address) => channelOf(address) === 'email');
  function isTheirs({ row: [, values], addresses }: FoundRow): boolean {
    const id = values[idAt];
    if (id && person.ids.includes(id)) return true;
    const known = addresses.filter((address) => person.addresses.includes(address));
    if (known.some((address) => channelOf(address) === 'email')) return true;
    // People share a phone, and another id or email address tells them apart.
    const isAnother =
      (id && person.ids.length > 0) || (hasEmail && addresses.some((address) => channelOf(address) === 'email'));
    return known.length > 0 && !isAnother;
  }

  const trace = traceOf(person);
  const found: FoundRow[] = [];
  try {
    for await (const line of readLines(store, file)) {
      const text = line.toString();
      if (trace.test(text))
        found.push(
          ...(JSON.parse(text) as FileRow[]).map((row) => ({ row, addresses: addressesOf(row) })).filter(isTheirs),
        );
    }
  } catch (error) {
    if (!(error instanceof MissingObject)) throw error;
  }
  return found;
}
