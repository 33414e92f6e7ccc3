import { setTimeout as sleep } from 'node:timers/promises';
import { whole } from './rig.ts';
import { inSeconds, withTenants } from './tenants.ts';
import { describeUsage, secondsByName } from './usage.ts';

const TENANTS = 50;
const ROWS = 1_000_000;

/** Prepared ahead, and timed from the send time until the last message has arrived. */
async function together(rig, senders, rule, range, leadSeconds) {
  const schedule = inSeconds(leadSeconds);
  const sendAt = Date.parse(`${schedule.at}Z`);
  for (const tenant of senders) await tenant.launch(rule, range, ROWS / senders.length, () => schedule);
  await rig.untilLoaded();
  await rig.tally();
  if (Date.now() > sendAt) throw new Error(`${rule} was not prepared by its send time.`);
  await sleep(sendAt - Date.now());
  const before = secondsByName();
  for (const tenant of senders) await tenant.closed(rule);
  const { received, lastAt } = await rig.tally();
  if (received !== ROWS) throw new Error(`${rule}: ${received} arrived.`);
  const rate = ROWS / ((lastAt - sendAt) / 1000);
  console.log(`  ${senders.length} sending: ${whole(rate)} a second\n    ${describeUsage(before, ROWS)}`);
  return rate;
}

export function crowd() {
  const names = Array.from({ length: TENANTS }, (_, at) => `crowd-${at}`);
  return withTenants(names, 'send', {}, async (rig, tenants) => {
    const single = await together(rig, tenants.slice(0, 1), 'single', 7, 25);
    const all = await together(rig, tenants, 'all', 8, 70);
    return [
      {
        met: all / single >= 0.6,
        text: `${TENANTS} tenants ${whole(all)} a second, ${whole((all / single) * 100)}% of one task (goal 60%)`,
      },
    ];
  });
}
