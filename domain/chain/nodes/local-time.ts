import { toMilliseconds } from '../../../schema/duration.ts';
import { inZone, wallClock } from '../../rules/occurrences.ts';
import { type ChainNode, type NodeVerdict, verdictsOf } from '../node.ts';

/** A task by local time starts when the first zone on earth gets there, and each batch waits here for its own. */
export const localTime: ChainNode = {
  name: 'local-time',
  optional: false,
  whenDown: 'defer',
  async run({ job, zone, startedAt }, messages) {
    if (!job.localTime) return new Map();
    const due = inZone(wallClock(job.localTime), zone ?? job.ruleZone).toMillis();
    const stale = startedAt >= due + toMilliseconds(job.rule.sendWithin);
    const expired: NodeVerdict = {
      outcome: 'skipped',
      reason: 'expired',
      detail: `its time in ${zone ?? job.ruleZone} is too long ago`,
    };
    return verdictsOf(messages, (message) => {
      if (!zone) message.note = 'rule-zone';
      return startedAt < due ? { deferUntil: due } : stale ? expired : undefined;
    });
  },
};
