// A rule with markets has a task for each, and each task has a file of its own rows. The rows keep
// their lines, and duplicates are marked here, where all markets are still together.
import { PassThrough } from 'node:stream';
import type { Platform } from '../../infra/platform.ts';
import type { Spec } from '../../schema/operations/kinds.ts';
import type { Channel } from '../../schema/words.ts';
import { addressColumn, normaliseAddress } from './addresses.ts';
import type { FileRow, Table } from './csv.ts';
import { storeTable } from './files.ts';
import { KeySet } from './key-set.ts';

export type Market = Spec<'markets'>;

export interface Router {
  /** The table's, and `market`. */
  columns: string[];
  /** The rows of each market, in the markets' order. */
  route(rows: FileRow[]): FileRow[][];
}

/** A row with no market is the first market's. */
export function marketFinder(markets: Market[]): (typed?: string) => Market | undefined {
  const byName = new Map(markets.map((market) => [market.name.toLowerCase(), market]));
  return (typed) => (typed ? byName.get(typed.toLowerCase()) : markets[0]);
}

/** `countryOf` gives a market's country for this table's phone numbers. */
export function marketRouter(
  given: string[],
  channel: Channel,
  markets: Market[],
  countryOf: (market: Market) => string | undefined,
): Router {
  const columns = [...new Set([...given, 'market'])];
  const [marketAt, addressAt] = [columns.indexOf('market'), addressColumn(columns, channel)];
  const find = marketFinder(markets);
  const seen = new KeySet();

  function place(row: FileRow): [Market | undefined, FileRow] {
    const [line, values, problem] = row;
    if (problem || values.length === 0) return [undefined, row];
    const market = find(values[marketAt]);
    if (!market)
      return [
        undefined,
        [
          line,
          values,
          `its market ${values[marketAt]?.slice(0, 100).toWellFormed()} is not one of the rule's`,
          'other-market',
        ],
      ];
    const address = values[addressAt] && normaliseAddress(channel, values[addressAt], countryOf(market));
    if (address && typeof address === 'string' && !seen.add(address))
      return [market, [line, values, 'an earlier row has the same address', 'duplicate']];
    return [market, [line, values.toSpliced(marketAt, 1, market.name)]];
  }

  return {
    columns,
    route(rows) {
      const routed = new Map(markets.map((market) => [market, [] as FileRow[]]));
      // The first market also accounts for the rows that belong to none.
      for (const [market = markets[0] as Market, row] of rows.map(place)) routed.get(market)?.push(row);
      return [...routed.values()];
    },
  };
}

/** Reads the table once, and returns the id of each market's file. */
export async function storeByMarket(
  platform: Platform,
  tenantId: string,
  { pages }: Table,
  router: Router,
  count: number,
): Promise<string[]> {
  const streams = Array.from({ length: count }, () =>
    new PassThrough({ objectMode: true, highWaterMark: 2 }).on('error', () => {}),
  );
  async function feed(): Promise<void> {
    for await (const rows of pages) {
      const routed = router.route(rows);
      await Promise.all(
        streams.map(
          (stream, at) =>
            new Promise((resolve, reject) =>
              stream.write(routed[at], (error) => (error ? reject(error) : resolve(null))),
            ),
        ),
      );
    }
    for (const stream of streams) stream.end();
  }
  try {
    const [, ...files] = await Promise.all([
      feed(),
      ...streams.map((stream) => storeTable(platform, tenantId, { columns: router.columns, pages: stream })),
    ]);
    return files.map(({ id }) => id);
  } catch (error) {
    for (const stream of streams) stream.destroy(error as Error);
    throw error;
  }
}
