import { type ChainNode, verdictsOf } from '../domain/chain/node.ts';

const ROLE = /^(abuse|noc|postmaster|security)@/;

/** These mailboxes belong to those who fight spam, and never asked for marketing. */
export const roleAddresses: ChainNode = {
  name: 'role-addresses',
  optional: true,
  whenDown: 'pass',
  async run({ job }, messages) {
    if (job.channel !== 'email' || job.transactional) return new Map();
    return verdictsOf(messages, ({ address }) =>
      ROLE.test(address) ? { outcome: 'skipped', reason: 'role-address' } : undefined,
    );
  },
};
