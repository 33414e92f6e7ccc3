import { fromMillionths, toMillionths } from '../../money/amounts.ts';
import { budgetsOf } from '../../money/budgets.ts';
import { priceListOf } from '../../money/prices.ts';
import { join } from '../../templates/liquid.ts';
import { smsSize } from '../../templates/sms.ts';
import type { Content } from '../../templates/template.ts';
import { type ChainNode, verdictsOf } from '../node.ts';

/** Puts a cost on each message. Budgets are checked as it is claimed. */
export const price: ChainNode = {
  name: 'price',
  optional: false,
  whenDown: 'defer',
  async run({ job, policy, provider }, messages) {
    const priceOf = provider && priceListOf(provider);
    if (!priceOf) return new Map();
    const [strictest] = budgetsOf(policy.budgets, job.rule)
      .flatMap(({ name, maxPrice }) => (maxPrice === undefined ? [] : { name, max: toMillionths(maxPrice) }))
      .sort((a, b) => a.max - b.max);

    return verdictsOf(messages, (message) => {
      const units = job.channel === 'sms' ? smsSize(join((message.content as Content).text)).segments : 1;
      message.cost = units * priceOf(message.address);
      if (!strictest || message.cost <= strictest.max) return undefined;
      const detail = `${strictest.name}: it costs ${fromMillionths(message.cost)}, and may cost ${fromMillionths(strictest.max)}`;
      return { outcome: 'skipped', reason: 'too-expensive', detail };
    });
  },
};
