import { readFile } from 'node:fs/promises';
import { parse } from 'yaml';
import { Refusal } from '../schema/operations/refusal.ts';

function parseText(place: string, read: () => string): unknown {
  try {
    const document = parse(read().replace(/\r\n?/g, '\n'), { merge: true });
    if (document === null) throw new Error('it is empty.');
    return document;
  } catch (error) {
    throw new Refusal('invalid', `${place}: ${(error as Error).message}`);
  }
}

/** Reads a file of YAML or JSON. */
export async function readDocument(path: string): Promise<unknown> {
  const bytes = await readFile(path);
  return parseText(path, () => new TextDecoder('utf-8', { fatal: true }).decode(bytes));
}

/** A value that starts with a bracket is YAML or JSON, and any other names a file of it. */
export async function readStructured(field: string, typed: string): Promise<unknown> {
  return /^\s*[[{]/.test(typed) ? parseText(field, () => typed) : readDocument(typed);
}
