import type { RowFacts, ShardRow } from '../../schema/kafka/records.ts';
import type { Channel } from '../../schema/words.ts';
import { addressColumn, addressColumns, normaliseAddress } from './addresses.ts';
import type { FileRow } from './csv.ts';

const MAX_SHOWN_ADDRESS = 320;
const FACT_COLUMNS = { contactId: 'contact_id', language: 'language', market: 'market', zone: 'time_zone' };

/** Returns a function that gives a file's row its address on one channel, or the reason to skip it. One that may fall back keeps its values. */
export function addressRows(
  columns: string[],
  channel: Channel,
  country?: string,
  mayFallBack = false,
): (row: FileRow) => ShardRow {
  const column = addressColumn(columns, channel);
  const factColumns = Object.entries(FACT_COLUMNS)
    .map(([fact, name]) => [fact, columns.indexOf(name)] as const)
    .filter(([, index]) => index >= 0);

  return ([line, values, problem, kind = 'bad-row']) => {
    const typed = values[column] ?? '';
    const skip = (reason: string, cause: string): ShardRow => [
      line,
      typed.slice(0, MAX_SHOWN_ADDRESS),
      mayFallBack && !problem ? values : [],
      { skip: { reason, detail: `line ${line}: ${cause}` } },
    ];
    if (problem) return skip(kind, problem);
    if (!typed) return skip('no-address', `${columns[column] ?? addressColumns[channel][0]} is empty`);
    const address = normaliseAddress(channel, typed, country);
    if (typeof address !== 'string') return skip('invalid-address', address.problem);
    if (factColumns.length === 0) return [line, address, values];
    const facts: RowFacts = Object.fromEntries(factColumns.map(([fact, index]) => [fact, values[index] || undefined]));
    return [line, address, values, facts];
  };
}

export function asDuplicate([line, address]: ShardRow, earlierLine: number): ShardRow {
  return [
    line,
    address,
    [],
    { skip: { reason: 'duplicate', detail: `line ${line}: the same address as line ${earlierLine}` } },
  ];
}
