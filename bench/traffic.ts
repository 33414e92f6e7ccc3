import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { Pool } from 'undici';
import { until } from '../test/support/processes.ts';
import { phone } from './bulk.ts';
import { percentile, whole } from './rig.ts';
import { inSeconds, withTenants } from './tenants.ts';

const LIMIT = 1000;
const GUARANTEES = { a: 300, b: 300, c: 400 };

const sum = (requests) => requests.reduce((total, { count }) => total + count, 0);

/** The most that arrived in any stretch of this length. */
function busiest(log, milliseconds) {
  let [most, within, first] = [0, 0, 0];
  for (const { at, count } of log) {
    within += count;
    while (log[first].at <= at - milliseconds) within -= log[first++].count;
    most = Math.max(most, within);
  }
  return most;
}

async function shares({ log, untilLoaded }, [a, b, c]) {
  async function ratesOver(seconds, rules) {
    const from = Date.now();
    await sleep(seconds * 1000);
    const within = (await log()).filter(({ at }) => at >= from && at < from + seconds * 1000);
    return rules.map((rule) => sum(within.filter(({ text }) => text === rule)) / seconds);
  }
  const firstOf = (rule) =>
    until(`${rule} sends`, async () => (await log()).find(({ text }) => text === rule), 600_000, 500);
  async function small(tenant, rule, range) {
    await tenant.launch(rule, range, 100, () => inSeconds(6));
    const { sendAt, closedAt, counts } = await tenant.closed(rule);
    if (counts.sent !== 100) throw new Error(`${rule} sent ${counts.sent}.`);
    return (Date.parse(closedAt) - Date.parse(sendAt)) / 1000;
  }

  await a.launch('a', 1, 10_000_000);
  await firstOf('a');
  await untilLoaded();
  const [alone] = await ratesOver(15, ['a']);
  const ofAnother = await small(b, 'small-b', 2);

  await b.launch('b', 3, 100_000);
  await firstOf('b');
  await c.launch('c', 4, 100_000);
  const { at: woke } = await firstOf('c');
  await sleep(3000);
  const woken = sum((await log()).filter(({ text, at }) => text === 'c' && at >= woke + 1000 && at < woke + 2000));
  const busy = await ratesOver(20, ['a', 'b', 'c']);
  const ofTheSame = await small(a, 'small-a', 5);
  await b.api('rules.stop', { name: 'b' });
  await c.api('rules.stop', { name: 'c' });
  await Promise.all([b.closed('b'), c.closed('c')]);

  return [
    {
      met: Object.values(GUARANTEES).every((guarantee, at) => Math.abs(busy[at] / guarantee - 1) <= 0.05),
      text: `all busy ${busy.map(whole).join(', ')} a second (goal 300, 300, 400, within 5%)`,
    },
    { met: alone >= 0.95 * LIMIT, text: `one busy ${whole(alone)} (goal 950)` },
    {
      met: woken >= 0.95 * GUARANTEES.c,
      text: `one that wakes has ${woken} in its second second (goal 400, within 5%)`,
    },
    {
      met: Math.max(ofTheSame, ofAnother) <= 5,
      text: `100 rows beside 10,000,000 end after ${ofTheSame.toFixed(1)} s, and another tenant's after ${ofAnother.toFixed(1)} s (goal 5 s)`,
    },
  ];
}

async function direct({ env, log }, tenant) {
  const send = [{ channel: 'sms', provider: 'gateway', template: { text: 'direct {{ at }}' } }];
  await tenant.applyAndApprove({ scenes: [{ name: 'order', transactional: true, send }] });
  const pool = new Pool(env.FANFARE_URL, { connections: 256 });
  let accepted = 0;
  let row = 0;
  async function post() {
    const { statusCode, body } = await pool.request({
      path: '/v1/messages',
      method: 'POST',
      headers: { authorization: `Bearer ${tenant.token}`, 'idempotency-key': randomUUID() },
      body: JSON.stringify({ event: 'order', to: { phone: phone(6, row++) }, data: { at: Date.now() } }),
    });
    const answer = await body.text();
    if (statusCode !== 202) throw new Error(`A direct message got ${statusCode}: ${answer}`);
    accepted++;
  }
  const arrived = async () => (await log()).filter(({ text }) => text === 'direct');
  const allArrived = () =>
    until('the direct messages have arrived', async () => sum(await arrived()) >= accepted, 600_000, 1000);
  await post();
  await allArrived();

  // By the clock, so that a slow answer doesn't spare the next request.
  const [began, posts] = [Date.now(), []];
  while (posts.length < 200 * 20) {
    while (posts.length < (Date.now() - began) / 5) posts.push(post());
    await sleep(2);
  }
  await Promise.all(posts);
  await allArrived();
  const lags = (await arrived()).slice(1).flatMap((request) => request.lags);
  const [median, p99] = [0.5, 0.99].map((share) => percentile(lags, share));

  const [before, burst] = [accepted, Date.now()];
  await Promise.all(
    Array.from({ length: 256 }, async () => {
      while (Date.now() < burst + 10_000) await post();
    }),
  );
  const rate = (accepted - before) / ((Date.now() - burst) / 1000);
  await allArrived();
  await pool.close();
  const ids = (await arrived()).flatMap((request) => request.ids);
  if (ids.length !== accepted || new Set(ids).size !== accepted)
    throw new Error(`${accepted} were accepted, and ${ids.length} arrived.`);
  return [
    { met: p99 < 250, text: `direct at 200 a second: median ${median} ms, p99 ${p99} ms (goal 250)` },
    { met: rate >= 2000, text: `${whole(rate)} single requests a second accepted (goal 2,000)` },
  ];
}

export function traffic() {
  return withTenants(
    Object.keys(GUARANTEES),
    'logged',
    { rate: LIMIT, guarantees: GUARANTEES },
    async (rig, tenants) => {
      const goals = [...(await shares(rig, tenants)), ...(await direct(rig, tenants[0]))];
      const [second, ten] = [busiest(await rig.log(), 1000), busiest(await rig.log(), 10_000)];
      return [
        ...goals,
        {
          met: second <= 1.05 * LIMIT && ten <= 10 * LIMIT,
          text: `at most ${whole(second)} in a second and ${whole(ten)} in ten (goal 1,050 and 10,000)`,
        },
      ];
    },
  );
}
