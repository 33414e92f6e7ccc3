import addressparser from 'nodemailer/lib/addressparser';
import type { Spec } from '../../schema/operations/kinds.ts';
import { Refusal } from '../../schema/operations/refusal.ts';
import { normaliseAddress } from '../audiences/addresses.ts';
import { compileText } from '../templates/liquid.ts';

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

export function checkSender(sender: Omit<Partial<Spec<'senders'>>, 'name'>): void {
  const { channel, from, replyTo, optOutLine } = sender;
  const misplaced =
    (channel !== 'sms' && optOutLine && 'optOutLine') ||
    (channel !== 'email' && sender.postalAddress && 'postalAddress');
  if (misplaced) throw new Refusal('invalid', `${misplaced} is not for ${channel}.`);
  if (optOutLine) compileText(optOutLine, 'plain');
  for (const mailbox of channel === 'email' ? [from, replyTo] : []) if (mailbox) parseMailbox(mailbox);
}
