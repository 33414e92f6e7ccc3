import type { ProviderSpec } from '../../schema/db/configuration.ts';
import type { Rendered } from '../../schema/operations/templates.ts';
import type { Channel } from '../../schema/words.ts';
import type { Message } from '../chain/node.ts';
import { join } from '../templates/liquid.ts';
import { smsSize } from '../templates/sms.ts';
import { type Content, subjectOf } from '../templates/template.ts';

/** A provider's price is for one email, or one segment of an SMS. */
export function costOf(units: number, provider?: ProviderSpec): number | undefined {
  return provider?.price === undefined ? undefined : Number((units * provider.price).toFixed(6));
}

export function present(
  { address, variant, ...message }: Message,
  channel: Channel,
  provider?: ProviderSpec,
): Rendered {
  const content = message.content as Content;
  const text = join(content.text);
  const size = channel === 'sms' ? smsSize(text) : undefined;
  const cost = costOf(size?.segments ?? 1, provider);
  return {
    address,
    variant: variant?.name,
    subject: subjectOf(content),
    text,
    html: content.html && join(content.html),
    ...size,
    cost,
  };
}
