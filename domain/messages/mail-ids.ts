// A bounce is mail from anybody, and one message's id gives away all others of its task. So a
// Message-ID carries a proof, without which a report could suppress strangers.
import { createHmac } from 'node:crypto';
import type { Keyring } from '../../infra/keyring.ts';

const MAIL_ID = /<([0-9a-f-]{36})\.([0-9a-f]{16})@/g;

function proofOf(key: Buffer, id: string): string {
  return createHmac('sha256', key).update(id).digest('hex').slice(0, 16);
}

/** Returns a function that gives the part of a Message-ID before its @. */
export function mailIdMaker(links: Keyring): (id: string) => string {
  const [key] = links.derive('mail ids') as [Buffer];
  return (id) => `${id}.${proofOf(key, id)}`;
}

/** The id of the first message of ours that the text names. */
export function findMailId(links: Keyring, text: string): string | undefined {
  const keys = links.derive('mail ids');
  return text.matchAll(MAIL_ID).find(([, id = '', proof]) => keys.some((key) => proofOf(key, id) === proof))?.[1];
}
