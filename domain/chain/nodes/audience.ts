import { type ChainNode, verdictsOf } from '../node.ts';

/** Gives bad and duplicate rows the outcome that sharding decided on. */
export const audience: ChainNode = {
  name: 'audience',
  optional: false,
  whenDown: 'defer',
  run: async (_pass, messages) =>
    verdictsOf(messages, ({ facts }) => facts?.skip && { outcome: 'skipped', ...facts.skip }),
};
