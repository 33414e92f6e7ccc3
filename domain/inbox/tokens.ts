import type { Platform } from '../../infra/platform.ts';
import { toMilliseconds } from '../../schema/duration.ts';
import type { CheckedInput, Output } from '../../schema/operations/index.ts';
import { Refusal } from '../../schema/operations/refusal.ts';
import type { Call } from '../access/call.ts';

const TOKEN_START = 'inbox ';

export interface Reader {
  tenantId: string;
  contactId: string;
}

export function createInboxToken(
  { links, member }: Call,
  { contact, expiresIn }: CheckedInput<'inboxes.token'>,
): Output<'inboxes.token'> {
  const expiresAt = Date.now() + toMilliseconds(expiresIn);
  const token = links.seal(TOKEN_START + JSON.stringify([member.tenantId, contact, expiresAt]));
  return { token, expiresAt: new Date(expiresAt).toISOString() };
}

export function readerOf({ links }: Platform, token: string): Reader {
  const opened = links.open(token);
  const [tenantId, contactId, expiresAt] = opened?.startsWith(TOKEN_START)
    ? JSON.parse(opened.slice(TOKEN_START.length))
    : [];
  if (expiresAt > Date.now()) return { tenantId, contactId };
  throw new Refusal('unauthenticated', "The bearer token is missing, expired, or not an inbox's.");
}
