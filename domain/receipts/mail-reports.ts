// Delivery status notifications (RFC 3464) and feedback reports (RFC 5965).
import type { Platform } from '../../infra/platform.ts';
import { findMailId } from '../messages/mail-ids.ts';
import type { Reading } from './receipt.ts';

const ACTIONS = new Map([
  ['failed', 'bounced'],
  ['delivered', 'delivered'],
  ['relayed', 'sent'],
  ['expanded', 'sent'],
  // The server is still trying.
  ['delayed', 'sent'],
]);
const FEEDBACK = new Map([
  ['abuse', 'complained'],
  ['fraud', 'complained'],
  ['virus', 'complained'],
  ['other', 'complained'],
  ['opt-out', 'unsubscribed'],
  ['not-spam', 'delivered'],
]);

export async function readMailReport({ links }: Pick<Platform, 'links'>, raw: Buffer, reading: Reading): Promise<void> {
  const { default: PostalMime } = await import('postal-mime');
  const mail = await PostalMime.parse(raw, { forceRfc822Attachments: true }).catch(() => undefined);
  const parts = (mail?.attachments ?? []).map(({ mimeType, content }) => ({
    mimeType,
    text: Buffer.from(content as ArrayBuffer).toString(),
  }));
  const report = parts.find(({ mimeType }) => /^message\/((global-)?delivery-status|feedback-report)$/.test(mimeType));
  if (!report) return reading.reject(() => 'the mail is no delivery status notification or feedback report');
  const id = findMailId(links, [...parts.map(({ text }) => text), mail?.inReplyTo, mail?.references].join('\n'));
  if (!id) return reading.reject(() => "the mail doesn't quote a Message-ID of Fanfare's");

  const unfolded = report.text.replace(/\r?\n[ \t]+/g, ' ');
  const field = (name: string): string | undefined => new RegExp(`^${name}:(.*)`, 'im').exec(unfolded)?.[1]?.trim();
  const word = (name: string): string => /^[\w-]*/.exec(field(name) ?? '')?.[0].toLowerCase() ?? '';
  const isFeedback = report.mimeType === 'message/feedback-report';
  const said = word(isFeedback ? 'feedback-type' : 'action');
  const type = (isFeedback ? FEEDBACK : ACTIONS).get(said);
  if (!type) return reading.reject(() => `the mail reports "${said.slice(0, 40)}", which says nothing of a message`);
  const at = Date.parse(mail?.date ?? '') || undefined;
  const detail = isFeedback ? said : field('diagnostic-code')?.replace(/^[\w-]+; */, '');
  reading.add({ id, type, at, status: field('status'), detail }, 'the mail');
}
