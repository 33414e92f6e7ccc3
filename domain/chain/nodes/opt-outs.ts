import { sameName } from '../../policy/policy.ts';
import { type Found, findSuppressions } from '../../suppressions/lookup.ts';
import type { Job } from '../job.ts';
import { type ChainNode, type Message, verdictsOf } from '../node.ts';

function bars(job: Job, { values }: Message, [, reason, brand, topic]: Found): boolean {
  if (reason !== 'opted-out') return true;
  return !job.transactional && (!brand || sameName(brand, job.brandOf(values))) && (!topic || topic === job.topic);
}

/** A transactional message passes opt-outs, but no hard bounce or block. */
export const optOuts: ChainNode = {
  name: 'opt-outs',
  optional: false,
  whenDown: 'defer',
  async run({ platform, job, policy }, messages) {
    const addresses = messages.map(({ address }) => address);
    const suppressions = await findSuppressions(platform.db, job, addresses, policy.hasErased);
    return verdictsOf(suppressions.size > 0 ? messages : [], (message) => {
      const barring = suppressions.get(message.address)?.filter((found) => bars(job, message, found)) ?? [];
      // A hard bounce alone lets a row fall back.
      const [address, reason, brand, topic] = barring.find((found) => found[1] !== 'hard-bounce') ?? barring[0] ?? [];
      if (!reason) return undefined;
      const extent = [
        address?.startsWith('@') && `the domain ${address}`,
        brand && `the brand ${brand}`,
        topic && `the topic ${topic}`,
      ];
      return { outcome: 'skipped', reason, detail: extent.filter(Boolean).join(', ') || undefined };
    });
  },
};
