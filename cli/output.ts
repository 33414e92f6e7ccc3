import type { Command } from 'commander';

type Fields = Record<string, unknown>;

/** Users' text must not steer the terminal. */
function printable(text: string): string {
  return text.replace(/\p{Cc}/gu, ' ');
}

function cell(value: unknown): string {
  if (value === null || value === undefined) return '';
  if (typeof value !== 'object') return printable(String(value));
  if (Array.isArray(value)) return value.map(cell).join(', ');
  return Object.entries(value)
    .filter(([, field]) => field !== null)
    .map(([key, field]) => `${printable(key)} ${cell(field)}`)
    .join(', ');
}

function align(lines: string[][]): string {
  const widths = lines[0]?.map((_, column) => Math.max(...lines.map((line) => line[column]?.length ?? 0))) ?? [];
  return lines
    .map((line) =>
      line
        .map((text, column) => text.padEnd(widths[column] ?? 0))
        .join('  ')
        .trimEnd(),
    )
    .join('\n');
}

/** A column can be a path, such as `counts.sent`. */
export function table(rows: object[], columns = Object.keys(rows[0] ?? {})): string {
  if (rows.length === 0) return 'None.';
  const heading = (path: string): string =>
    path
      .replace(/.*\./, '')
      .replace(/([a-z])([A-Z])/g, '$1 $2')
      .toUpperCase();
  const pick = (row: unknown, path: string): unknown =>
    path.split('.').reduce((value, key) => (value as Fields)?.[key], row);
  return align([columns.map(heading), ...rows.map((row) => columns.map((path) => cell(pick(row, path))))]);
}

function isRecords(value: unknown): value is Fields[] {
  return Array.isArray(value) && typeof value[0] === 'object';
}

/** Too much for one line or one cell. */
function isLong(value: unknown): boolean {
  if (typeof value === 'string') return value.trim().includes('\n');
  if (Array.isArray(value) && cell(value).length > 100) return true;
  return isRecords(value) || (typeof value === 'object' && Object.values(value ?? {}).some(isLong));
}

function indent(text: string): string {
  return text.replace(/^(?=.)/gm, '  ');
}

function block(value: unknown): string {
  if (typeof value === 'string') return indent(value.trimEnd().split(/\r?\n/).map(printable).join('\n'));
  if (Array.isArray(value) && !isRecords(value)) return indent(value.map(cell).join('\n'));
  if (!isRecords(value)) return indent(describe(value as object));
  const columns = [...new Set(value.flatMap(Object.keys))];
  const tooWide = (row: Fields): boolean => Object.keys(row).length < columns.length && cell(row).length > 120;
  if (value.some((row) => Object.values(row).some(isLong) || tooWide(row))) return value.map(block).join('\n\n');
  return table(value, columns);
}

/** A line per field, a table for each list of records, and a block for each text of several lines. */
export function describe(record: object): string {
  const entries = Object.entries(record).filter(([, value]) => cell(value) !== '');
  const fields = entries.filter(([, value]) => !isLong(value)).map(([key, value]) => [printable(key), cell(value)]);
  const blocks = entries
    .filter(([, value]) => isLong(value))
    .map(([key, value]) => `${printable(key)}:\n${block(value)}`);
  return [align(fields), ...blocks].filter(Boolean).join('\n\n');
}

export function print(command: Command, result: object, forPeople: () => string): void {
  console.log(command.optsWithGlobals().json ? JSON.stringify(result, null, 2) : forPeople());
}

export function printError(error: unknown): void {
  const message =
    error instanceof Error ? error.message || String((error as NodeJS.ErrnoException).code) : String(error);
  console.error(`error: ${message.split('\n').map(printable).join('\n')}`);
}
