import { type ChainNode, type NodeVerdict, verdictsOf } from '../node.ts';

const ERASED: NodeVerdict = { outcome: 'skipped', reason: 'erased' };

/** Gives bad and duplicate rows the outcome that sharding decided on. */
export const audience: ChainNode = {
  name: 'audience',
  optional: false,
  whenDown: 'defer',
  run: async (_pass, messages) =>
    verdictsOf(messages, ({ facts, address }) =>
      facts?.skip ? { outcome: 'skipped', ...facts.skip } : address ? undefined : ERASED,
    ),
};
