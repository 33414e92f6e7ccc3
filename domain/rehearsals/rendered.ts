import type { Rendered } from '../../schema/operations/templates.ts';
import type { Channel } from '../../schema/words.ts';
import type { Message } from '../chain/node.ts';
import { fromMillionths } from '../money/amounts.ts';
import { join } from '../templates/liquid.ts';
import { smsSize } from '../templates/sms.ts';
import { type Content, subjectOf } from '../templates/template.ts';

export function present(
  { address, variant, cost, ...message }: Partial<Message> & { address: string },
  channel: Channel,
): Rendered {
  const content = message.content as Content;
  const text = join(content.text);
  const size = channel === 'sms' ? smsSize(text) : undefined;
  return {
    address,
    variant: variant?.name,
    subject: subjectOf(content),
    text,
    html: content.html && join(content.html),
    ...size,
    cost: cost && fromMillionths(cost),
  };
}
