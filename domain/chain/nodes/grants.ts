import { ungranted } from '../../tenants/grants.ts';
import { type ChainNode, verdictsOf } from '../node.ts';

/** A row names its own market and brand, and a grant can be taken away while a task runs. */
export const grants: ChainNode = {
  name: 'grants',
  optional: false,
  whenDown: 'defer',
  async run({ job, policy: { grants: granted }, market }, messages) {
    const ofBatch = ungranted(granted, 'channels', job.channel) ?? ungranted(granted, 'markets', market);
    return verdictsOf(ofBatch || granted.brands ? messages : [], ({ values }) => {
      const detail = ofBatch ?? ungranted(granted, 'brands', job.brandOf(values));
      return detail ? { outcome: 'skipped', reason: 'not-granted', detail } : undefined;
    });
  },
};
