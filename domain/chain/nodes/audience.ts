import { type ChainNode, type NodeVerdict, verdictsOf } from '../node.ts';

const ERASED: NodeVerdict = { outcome: 'skipped', reason: 'erased' };
const EXPIRED: NodeVerdict = { outcome: 'skipped', reason: 'expired' };

/** Gives bad and duplicate rows the outcome that sharding decided on, and keeps direct messages to their times. */
export const audience: ChainNode = {
  name: 'audience',
  optional: false,
  whenDown: 'defer',
  run: async ({ startedAt }, messages) =>
    verdictsOf(messages, ({ facts, address }) => {
      if (facts?.expiresAt && facts.expiresAt <= startedAt) return EXPIRED;
      if (facts?.sendAt && facts.sendAt > startedAt) return { deferUntil: facts.sendAt };
      if (facts?.skip) return { outcome: 'skipped', ...facts.skip };
      return address ? undefined : ERASED;
    }),
};
