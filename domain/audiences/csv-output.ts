import Papa from 'papaparse';

/** What a spreadsheet would run as a formula. A plain number or phone number is only a number to it. */
const FORMULA = /^(?![+-]\d+(?:\.\d+)?$)[=+\-@\t\r]/;

export function toCsv(rows: unknown[][]): Buffer {
  return Buffer.from(rows.length > 0 ? `${Papa.unparse(rows, { newline: '\n', escapeFormulae: FORMULA })}\n` : '');
}

/** Undoes that, for a file of ours that comes back. */
export function unescapeFormula(cell: string): string {
  return cell.startsWith("'") && FORMULA.test(cell.slice(1)) ? cell.slice(1) : cell;
}
