import type { Platform } from '../../infra/platform.ts';
import type { Channel } from '../../schema/words.ts';
import type { Scope } from './suppressions.ts';

export const UNSUBSCRIBE_PATH = '/u';

export interface Link extends Scope {
  messageId: string;
  address: string;
}

/** A link holds all that it needs, so it outlives the message's details, and shows none of it. */
export function unsubscribeUrl({ links, settings }: Platform, { tenantId, channel, messageId, address }: Link): string {
  const token = links.seal(`${tenantId} ${channel} ${messageId} ${address}`);
  return `${settings.FANFARE_PUBLIC_URL}${UNSUBSCRIBE_PATH}/${token}`;
}

export function openLink({ links }: Platform, token: string): Link | undefined {
  const [tenantId, channel, messageId, address] = links.open(token)?.split(' ') ?? [];
  return tenantId && messageId && address ? { tenantId, channel: channel as Channel, messageId, address } : undefined;
}
