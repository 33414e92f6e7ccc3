// How a stored text is read as a number or a date.

export const MAX_NUMBER_LENGTH = 30;
export const TAG_SEPARATOR = /[,;|]/;

/** The SQL of segments reads it the same way. */
export function readNumber(text: string): number | undefined {
  return text.length <= MAX_NUMBER_LENGTH && /^-?(\d+\.?\d*|\.\d+)$/.test(text) ? Number(text) : undefined;
}

/** A time and a zone may follow the date. */
export function isDate(text: string): boolean {
  return /^\d{4}-\d\d-\d\d/.test(text);
}

/** Letter by letter, as Postgres does it. */
export function lowerCase(text: string): string {
  return text.replace(/[İΣ]/g, (letter) => (letter === 'İ' ? 'i' : 'σ')).toLowerCase();
}

export function tagName(typed: string): string {
  return /^[a-z0-9_-]*$/.test(typed) ? typed : lowerCase(typed.trim().normalize());
}

export function splitTags(cell: string): string[] {
  return cell.split(TAG_SEPARATOR).map(tagName).filter(Boolean);
}
