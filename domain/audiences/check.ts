import { isSupportedCountry } from 'libphonenumber-js';
import { Refusal } from '../../schema/operations/refusal.ts';
import { outsideChannels } from '../../schema/words.ts';
import { addressColumn } from './addresses.ts';
import type { Table } from './csv.ts';
import { addressRows } from './rows.ts';

const MAX_PROBLEMS_LISTED = 1000;
const SAMPLE_ROWS = 5;

export interface AudienceCheck {
  columns: string[];
  rows: number;
  problemCount: number;
  problems: { line: number; reason: string; value: string; detail: string }[];
  sample: Record<string, string>[];
}

export function checkCountry(country?: string): void {
  if (country && !isSupportedCountry(country)) {
    throw new Refusal('invalid', `${country} is not a country code. Use two capitals, such as GB or NL.`);
  }
}

/** Reads a file as sharding would, and reports the rows that no channel could send to. */
export async function checkAudience({ columns, pages }: Table, country?: string): Promise<AudienceCheck> {
  checkCountry(country);
  const readers = outsideChannels
    .map((channel) => ({ column: addressColumn(columns, channel), read: addressRows(columns, channel, country) }))
    .filter(({ column }) => column >= 0);
  const result: AudienceCheck = { columns, rows: 0, problemCount: 0, problems: [], sample: [] };

  for await (const page of pages) {
    for (const row of page) {
      const [line, values] = row;
      const addressed = readers.map(({ read }) => read(row));
      const reachable = addressed.some(([, , , facts]) => !facts?.skip);
      const seen = new Set<string>();
      for (const [, value, , { skip } = {}] of addressed) {
        // A person with an email address and no phone is no fault in the file.
        if (!skip || seen.has(skip.detail) || (reachable && skip.reason === 'no-address')) continue;
        seen.add(skip.detail);
        if (result.problemCount++ < MAX_PROBLEMS_LISTED) result.problems.push({ line, value, ...skip });
      }
      if (result.rows++ >= SAMPLE_ROWS) continue;
      const shown = [...values];
      for (const [index, { column }] of readers.entries()) shown[column] = addressed[index]?.[1] ?? '';
      result.sample.push(Object.fromEntries(columns.map((name, index) => [name, shown[index] ?? ''])));
    }
  }
  return result;
}
