import { hash } from 'node:crypto';

/** A UUID that depends only on its parts, so a plan made again after a restore has the same message ids. */
export function derivedId(...parts: (string | number)[]): string {
  return hash('sha256', parts.join('\n')).replace(/^(.{8})(.{4}).(.{3}).(.{3})(.{12}).*/, '$1-$2-8$3-a$4-$5');
}
