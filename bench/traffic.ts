import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { Pool } from 'undici';
import { createClient } from '../schema/operations/client.ts';
import { until } from '../test/support/processes.ts';
import { phone } from './bulk.ts';
import { whole, withRig } from './rig.ts';

const LIMIT = 1000;
const GUARANTEES = { a: 300, b: 300, c: 400 };
const TENANTS = 50;
const UNLIMITED_ROWS = 1_000_000;

const inSeconds = (seconds) => ({
  at: new Date(Date.now() + seconds * 1000).toISOString().slice(0, 19),
  timeZone: 'UTC',
});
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

async function tenantOf({ client, env }, name) {
  const { token } = await client('tenants.invite', { name, admin: 'admin' });
  const api = createClient(env.FANFARE_URL, token);
  const applyAndApprove = async (configuration) =>
    api('approvals.approve', { id: (await api('configuration.apply', { configuration })).approvals[0].id });

  /** Its messages say the rule's name, by which the receiver knows them. */
  async function launch(rule, range, rows, provider, schedule = () => 'now') {
    function* lines() {
      yield Buffer.from('phone\n');
      for (let start = 0; start < rows; start += 10_000)
        yield Buffer.from(
          Array.from({ length: Math.min(10_000, rows - start) }, (_, at) => `${phone(range, start + at)}\n`).join(''),
        );
    }
    const { id: file } = await api('files.upload', {}, ReadableStream.from(lines()));
    const send = [{ channel: 'sms', provider, template: { text: rule } }];
    await applyAndApprove({
      audiences: [{ name: rule, file }],
      rules: [{ name: rule, audience: rule, schedule: schedule(), send }],
    });
  }
  const closed = (rule) =>
    until(
      `${rule} has closed`,
      async () => (await api('tasks.list', { rule })).find(({ closedAt }) => closedAt),
      600_000,
      500,
    );
  return { api, token, launch, closed, applyAndApprove };
}

async function shares(rig, { a, b, c }, untilLoaded) {
  const { log } = rig;
  async function ratesOver(seconds, rules) {
    const from = Date.now();
    await sleep(seconds * 1000);
    const within = (await log()).filter(({ at }) => at >= from && at < from + seconds * 1000);
    return rules.map((rule) => sum(within.filter(({ text }) => text === rule)) / seconds);
  }
  const firstOf = (rule) =>
    until(`${rule} sends`, async () => (await log()).find(({ text }) => text === rule), 600_000, 500);
  async function small(tenant, rule, range) {
    await tenant.launch(rule, range, 100, 'limited', () => inSeconds(6));
    const { sendAt, closedAt, counts } = await tenant.closed(rule);
    if (counts.sent !== 100) throw new Error(`${rule} sent ${counts.sent}.`);
    return (Date.parse(closedAt) - Date.parse(sendAt)) / 1000;
  }

  await a.launch('a', 1, 10_000_000, 'limited');
  await firstOf('a');
  await untilLoaded();
  const [alone] = await ratesOver(15, ['a']);
  const ofAnother = await small(b, 'small-b', 2);

  await b.launch('b', 3, 100_000, 'limited');
  await firstOf('b');
  await c.launch('c', 4, 100_000, 'limited');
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
  const send = [{ channel: 'sms', provider: 'limited', template: { text: 'direct {{ at }}' } }];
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
  const lags = (await arrived())
    .slice(1)
    .flatMap((request) => request.lags)
    .sort((x, y) => x - y);
  const [median, p99] = [0.5, 0.99].map((share) => lags[Math.floor(lags.length * share)]);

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

/** Both are prepared ahead, and timed from their send time until the last task has closed. */
async function crowd(rig, untilLoaded) {
  const names = Array.from({ length: TENANTS }, (_, at) => `crowd-${at}`);
  await rig.client('configuration.apply', {
    configuration: { tenants: names.map((name) => ({ name, providers: ['unlimited'] })) },
  });
  const tenants = [];
  for (const name of names) tenants.push(await tenantOf(rig, name));

  async function together(senders, rule, range, leadSeconds) {
    const schedule = inSeconds(leadSeconds);
    const sendAt = Date.parse(`${schedule.at}Z`);
    for (const tenant of senders)
      await tenant.launch(rule, range, UNLIMITED_ROWS / senders.length, 'unlimited', () => schedule);
    await untilLoaded();
    if (Date.now() > sendAt) throw new Error(`${rule} was not prepared by its send time.`);
    await rig.tally();
    let last = 0;
    for (const tenant of senders) last = Math.max(last, Date.parse((await tenant.closed(rule)).closedAt));
    const { received } = await rig.tally();
    if (received !== UNLIMITED_ROWS) throw new Error(`${rule}: ${received} arrived.`);
    return UNLIMITED_ROWS / ((last - sendAt) / 1000);
  }
  const single = await together(tenants.slice(0, 1), 'single', 7, 25);
  const all = await together(tenants, 'all', 8, 90);
  return [
    {
      met: all / single >= 0.6,
      text: `${TENANTS} tenants ${whole(all)} a second, ${whole((all / single) * 100)}% of one task (goal 60%)`,
    },
  ];
}

export function traffic() {
  return withRig(
    'http',
    async (rig) => {
      const provider = (name, path) => ({
        name,
        channel: 'sms',
        type: 'http',
        url: `http://127.0.0.1:${rig.port}/${path}`,
        batchSize: 10,
      });
      const names = Object.keys(GUARANTEES);
      const providers = [
        { ...provider('limited', 'logged'), rate: LIMIT, guarantees: GUARANTEES },
        provider('unlimited', 'send'),
      ];
      await rig.client('configuration.apply', {
        configuration: { providers, tenants: names.map((name) => ({ name, providers: ['limited'] })) },
      });
      const tenants = {};
      for (const name of names) tenants[name] = await tenantOf(rig, name);
      const postgres = new pg.Client(rig.env.DATABASE_URL);
      await postgres.connect();
      const unready = `select from plans p left join tasks t on t.plan_id = p.id
      where closed_at is null and (audience is null or shards > (select count(*) from shards s where s.task_id = t.id))
      union all select from approvals where closed_at is null`;
      const untilLoaded = () =>
        until('every shard is loaded', async () => (await postgres.query(unready)).rowCount === 0, 600_000, 1000);

      const goals = [];
      const note = (found) => {
        for (const { text } of found) console.log(`  ${text}`);
        goals.push(...found);
      };
      try {
        note(await shares(rig, tenants, untilLoaded));
        note(await direct(rig, tenants.a));
        const [second, ten] = [busiest(await rig.log(), 1000), busiest(await rig.log(), 10_000)];
        note([
          {
            met: second <= 1.05 * LIMIT && ten <= 10 * LIMIT,
            text: `at most ${whole(second)} in a second and ${whole(ten)} in ten (goal 1,050 and 10,000)`,
          },
        ]);
        // A stop would spend minutes on giving its rows their outcome.
        await tenants.a.api('rules.pause', { name: 'a' });
        note(await crowd(rig, untilLoaded));
        return goals;
      } finally {
        await postgres.end();
      }
    },
    { FANFARE_PIPELINES: '2' },
  );
}
