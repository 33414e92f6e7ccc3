/** Far past the last line that a file can have. */
export const FIRST_SENTINEL_LINE = 2 ** 30;

export function isSentinel(line: number): boolean {
  return line >= FIRST_SENTINEL_LINE;
}
