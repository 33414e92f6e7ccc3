import { eq } from 'drizzle-orm';
import { LRUCache } from 'lru-cache';
import type { Platform } from '../../infra/platform.ts';
import { providers } from '../../schema/db/configuration.ts';
import type { Taken } from '../../schema/operations/receipts.ts';
import { Refusal } from '../../schema/operations/refusal.ts';
import { isRecord, parseJson, readAtMost } from '../access/bodies.ts';
import { isSigned } from '../access/signed-requests.ts';
import { readMailReport } from './mail-reports.ts';
import { enqueueSoon, listRejected } from './queue.ts';
import { Reading } from './receipt.ts';
import { sourcesOf } from './sources.ts';

export const RECEIPTS_PATH = '/r';
const MAX_MEGABYTES = 16;

interface Caller {
  id: string;
  key?: Buffer;
}

const callers = new LRUCache<string, Caller, Platform>({
  max: 1000,
  ttl: 1000,
  ignoreFetchAbort: true,
  async fetchMethod(name, _stale, { context: platform }) {
    const [account] = await platform.db.select().from(providers).where(eq(providers.name, name));
    const secret = account && sourcesOf(platform, account).secret;
    return account && { id: account.id, key: secret ? Buffer.from(secret.slice(6), 'base64') : undefined };
  },
});

/** Resolves once the receipts are durable. */
export async function takeReceiptCallback(
  platform: Platform,
  provider: string,
  header: (name: string) => string | undefined,
  stream: AsyncIterable<Uint8Array>,
): Promise<Taken> {
  const caller = provider.includes('\0') ? undefined : await callers.fetch(provider, { context: platform });
  const body = caller?.key && (await readAtMost(stream, MAX_MEGABYTES, 'The body'));
  if (!caller?.key || !body || !isSigned(caller.key, header, body))
    throw new Refusal('unauthenticated', 'The signature is missing, wrong or stale, or that provider has no secret.');

  const reading = new Reading();
  if (/^message\/rfc822/i.test(header('content-type') ?? '')) await readMailReport(platform, body, reading);
  else readEntries(parseJson(body.toString()), reading);
  await enqueueSoon(platform, caller.id, reading.take());
  await listRejected(platform.db, `a callback of ${provider}`, reading.taken);
  return reading.taken;
}

export function readEntries(answer: unknown, reading: Reading): void {
  const entries = isRecord(answer) ? answer.receipts : undefined;
  if (!Array.isArray(entries)) throw new Refusal('invalid', 'The body must be JSON with a list named receipts.');
  for (const [at, entry] of entries.entries()) reading.add(entry, `receipts.${at}`);
}
