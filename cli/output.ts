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
    .map(([key, field]) => `${key} ${cell(field)}`)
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

/** A line per field, and a table for each list of records. */
export function describe(record: object): string {
  const isTable = (value: unknown): value is object[] => Array.isArray(value) && typeof value[0] === 'object';
  const entries = Object.entries(record).filter(([, value]) => cell(value) !== '');
  const fields = entries.filter(([, value]) => !isTable(value)).map(([key, value]) => [key, cell(value)]);
  const tables = entries.flatMap(([key, value]) =>
    isTable(value) ? [`${key}:\n${table(value, [...new Set(value.flatMap(Object.keys))])}`] : [],
  );
  return [align(fields), ...tables].filter(Boolean).join('\n\n');
}

export function print(command: Command, result: object, forPeople: () => string): void {
  console.log(command.optsWithGlobals().json ? JSON.stringify(result, null, 2) : forPeople());
}

export function printError(error: unknown): void {
  const message =
    error instanceof Error ? error.message || String((error as NodeJS.ErrnoException).code) : String(error);
  console.error(`error: ${message.split('\n').map(printable).join('\n')}`);
}
