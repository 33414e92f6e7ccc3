import addressparser from 'nodemailer/lib/addressparser';
import { Refusal } from '../../schema/operations/refusal.ts';
import type { Channel } from '../../schema/words.ts';
import { normaliseAddress } from '../audiences/addresses.ts';

export interface Mailbox {
  name: string;
  address: string;
}

/** Reads `Example Shop <news@example.com>`, or a bare address. */
export function parseMailbox(text: string): Mailbox {
  // People don't quote a name, though its commas, colons and brackets mean something in a header.
  const quoted = text.replace(/^([^"<>\\]+?)\s*(<[^<>]*>)$/, '"$1" $2');
  const [mailbox, ...more] = addressparser(quoted, { flatten: true });
  const address = normaliseAddress('email', mailbox?.address ?? '');
  if (!mailbox || more.length > 0 || typeof address !== 'string') {
    throw new Refusal('invalid', `${text} is not one mailbox such as Example Shop <news@example.com>.`);
  }
  return { name: mailbox.name, address };
}

export function checkSender({ channel, from, replyTo }: { channel: Channel; from?: string; replyTo?: string }): void {
  if (channel !== 'email') return;
  for (const mailbox of [from, replyTo]) if (mailbox) parseMailbox(mailbox);
}
