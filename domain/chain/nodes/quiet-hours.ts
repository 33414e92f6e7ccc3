import { quietUntil } from '../../policy/quiet-hours.ts';
import { type ChainNode, type NodeVerdict, type Pass, verdictsOf } from '../node.ts';

function verdictAt({ job, policy, market, zone: known }: Pass, at: number): NodeVerdict | undefined {
  let verdict: NodeVerdict | undefined;
  for (const period of policy.quietPeriods(job.channel, market)) {
    const zone = known ?? period.timeZone;
    const until = zone && quietUntil(period, zone, at);
    if (!until) continue;
    if (period.action === 'drop')
      return { outcome: 'skipped', reason: 'quiet-hours', detail: `${period.from} to ${period.to} in ${zone}` };
    verdict = { deferUntil: until };
  }
  return verdict;
}

export const quietHours: ChainNode = {
  name: 'quiet-hours',
  optional: false,
  whenDown: 'defer',
  async run(pass, messages) {
    if (pass.job.transactional) return new Map();
    // A message may leave at any moment of its turn.
    const verdict =
      verdictAt(pass, pass.startedAt) ?? verdictAt(pass, pass.startedAt + pass.platform.settings.FANFARE_TURN);
    return verdictsOf(verdict ? messages : [], () => verdict);
  },
};
