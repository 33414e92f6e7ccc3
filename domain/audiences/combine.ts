import { Refusal } from '../../schema/operations/refusal.ts';
import { type Channel, outsideChannels } from '../../schema/words.ts';
import { addressColumn, addressColumns, normaliseAddress } from './addresses.ts';
import type { FileRow, Table } from './csv.ts';
import { KeySet } from './key-set.ts';
import { type Market, marketFinder } from './markets.ts';

export interface Source extends Table {
  /** For messages, such as "the audience members". */
  name: string;
  country?: string;
  /** A number that could not be read must stay so: it was not compared with the exclusions. */
  isNormalised?: boolean;
}

const columnOf = (channel: Channel): string => addressColumns[channel][0] as string;

/**
 * The rows of all sources, with all their columns and with addresses normalised. A row is left out
 * if its contact or any of its addresses is excluded, or if earlier rows have all of its addresses.
 */
export function combine(sources: Source[], exclusions: Source[], markets: Market[] = []): Table {
  const marketOf = marketFinder(markets);
  const reached = outsideChannels.filter((channel) =>
    sources.some(({ columns }) => addressColumn(columns, channel) >= 0),
  );
  const columns = [...new Set([...reached.map(columnOf), ...sources.flatMap((source) => source.columns)])];

  async function* pages(): AsyncGenerator<FileRow[]> {
    const excluded = await readExclusions(exclusions, reached, columns.includes('contact_id'), markets);
    const seen = new KeySet();
    const [idAt, marketAt] = [columns.indexOf('contact_id'), columns.indexOf('market')];
    let line = 1;

    for (const source of sources) {
      const places = columns.map((name, at) =>
        reached[at] ? addressColumn(source.columns, reached[at]) : source.columns.indexOf(name),
      );
      for await (const rows of source.pages) {
        const kept: FileRow[] = [];
        for (const [, given, problem] of rows) {
          const values = places.map((at) => given[at] ?? '');
          const country = (markets.length > 0 && marketOf(values[marketAt])?.country) || source.country;
          const addresses = problem ? [] : normaliseInPlace(values, reached, country);
          if (addresses.some((address) => excluded.has(address)) || (values[idAt] && excluded.has(idKey(values[idAt]))))
            continue;
          if (addresses.length > 0 && addresses.filter((address) => seen.add(address)).length === 0) continue;
          kept.push(problem ? [++line, values, problem] : [++line, values]);
        }
        yield kept;
      }
    }
  }
  return { columns, pages: pages() };
}

function idKey(contactId: string): string {
  return `id ${contactId}`;
}

function normaliseInPlace(values: string[], reached: Channel[], country?: string): string[] {
  const addresses: string[] = [];
  for (const [at, channel] of reached.entries()) {
    const address = values[at] && normaliseAddress(channel, values[at], country);
    if (!address || typeof address !== 'string') continue;
    values[at] = address;
    addresses.push(address);
  }
  return addresses;
}

/** Refuses what would silently fail to exclude somebody. */
async function readExclusions(
  exclusions: Source[],
  reached: Channel[],
  hasIds: boolean,
  markets: Market[],
): Promise<KeySet> {
  const marketOf = marketFinder(markets);
  const excluded = new KeySet();
  for (const { name, columns, country, pages } of exclusions) {
    const places = reached
      .map((channel) => ({ channel, at: addressColumn(columns, channel) }))
      .filter(({ at }) => at >= 0);
    const idAt = hasIds ? columns.indexOf('contact_id') : -1;
    if (idAt < 0 && reached.length > 0 && places.length === 0) {
      throw new Refusal(
        'invalid',
        `${name} can exclude nobody: it has no column ${reached.map(columnOf).join(' or ')}.`,
      );
    }
    for await (const rows of pages) {
      for (const [line, values, problem] of rows) {
        const keys = values[idAt] ? [idKey(values[idAt])] : [];
        // Among several markets, a row that names none could be of any.
        const named = values[columns.indexOf('market')];
        const own = named || markets.length === 1 ? marketOf(named)?.country : undefined;
        let cause = problem;
        for (const { channel, at } of places) {
          const address = values[at] && normaliseAddress(channel, values[at], own ?? country);
          if (address && typeof address === 'string') keys.push(address);
          // A number without its country, unlike a broken email address, is a real person who would be sent to.
          else if (typeof address === 'object' && channel === 'sms' && /(\d\D*){4}/.test(values[at] as string))
            cause ??= address.problem;
        }
        if (cause && keys.length === 0)
          throw new Refusal('invalid', `line ${line} of ${name} can't be excluded: ${cause}.`);
        for (const key of keys) excluded.add(key);
      }
    }
  }
  return excluded;
}
