import { findSuppressed } from '../../suppressions/suppressions.ts';
import { type ChainNode, verdictsOf } from '../node.ts';

export const optOuts: ChainNode = {
  name: 'opt-outs',
  optional: false,
  whenDown: 'defer',
  async run({ platform, job }, messages) {
    const addresses = messages.map(({ address }) => address);
    const suppressed = await findSuppressed(platform.db, job, addresses);
    return verdictsOf(suppressed.size > 0 ? messages : [], ({ address }) => {
      const reason = suppressed.get(address);
      return reason && { outcome: 'skipped', reason };
    });
  },
};
