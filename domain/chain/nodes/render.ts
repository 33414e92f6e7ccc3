import { setImmediate as breathe } from 'node:timers/promises';
import { unsubscribeUrl } from '../../suppressions/links.ts';
import { MissingPlaceholder, type Placeholders } from '../../templates/liquid.ts';
import { UNSUBSCRIBE_PLACEHOLDER } from '../../templates/template.ts';
import type { ChainNode, Message, NodeVerdict, Pass } from '../node.ts';

/** A heavy template must not starve other tenants' batches, or the renewal of leases. */
const MAX_BUSY_MS = 10;
/** Rendering more than a turn can send would be wasted, and would fill the memory. */
const BUDGET_MS = 100;
const NEXT_TURN: NodeVerdict = { deferUntil: 0 };

export const render: ChainNode = {
  name: 'render',
  optional: false,
  whenDown: 'defer',
  async run(pass, messages) {
    const verdicts = new Map<Message, NodeVerdict>();
    let spentMs = 0;
    let busySince = Date.now();
    for (const message of messages) {
      const verdict = spentMs > BUDGET_MS ? NEXT_TURN : renderOne(pass, message);
      if (verdict) verdicts.set(message, verdict);
      const busyMs = Date.now() - busySince;
      if (busyMs < MAX_BUSY_MS) continue;
      spentMs += busyMs;
      await breathe();
      busySince = Date.now();
    }
    return verdicts;
  },
};

function renderOne({ platform, job }: Pass, message: Message): NodeVerdict | undefined {
  const { tenantId, channel, columns, template } = job;
  const placeholders: Placeholders = {};
  for (let index = 0; index < columns.length; index++) {
    const value = message.values[index];
    // An empty cell is a missing placeholder.
    if (value) placeholders[columns[index] as string] = value;
  }
  if (template.needsUnsubscribeUrl) {
    message.unsubscribeUrl = unsubscribeUrl(platform, {
      tenantId,
      channel,
      messageId: message.id,
      address: message.address,
    });
    placeholders[UNSUBSCRIBE_PLACEHOLDER] = message.unsubscribeUrl;
  }
  try {
    message.content = template.render(placeholders);
    return undefined;
  } catch (error) {
    if (!(error instanceof MissingPlaceholder))
      return { outcome: 'failed', reason: 'render-error', detail: String(error) };
    return {
      outcome: 'skipped',
      reason: 'missing-placeholder',
      detail: `line ${message.line}: ${error.name} has no value`,
    };
  }
}
