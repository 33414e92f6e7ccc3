import { createReadStream } from 'node:fs';
import { type AudienceCheck, checkAudience } from '../../domain/audiences/check.ts';
import { readCsv } from '../../domain/audiences/csv.ts';

export async function checkFile(path: string, encoding: string, country?: string): Promise<AudienceCheck> {
  return checkAudience(await readCsv(createReadStream(path), encoding), country);
}
