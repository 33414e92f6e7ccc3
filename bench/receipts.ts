import { createHmac, randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import getPort from 'get-port';
import pg from 'pg';
import { Pool } from 'undici';
import { startServe, until } from '../test/support/processes.ts';
import { phone } from './bulk.ts';
import { whole, withRig } from './rig.ts';
import { describeUsage, secondsByName } from './usage.ts';

const STORED = 10_000_000;
const KEY = randomBytes(24);
const TYPES = { batches: 'delivered', singles: 'clicked', killed: 'unsubscribed' };

async function post(pool, receipts) {
  const [body, timestamp] = [JSON.stringify({ receipts }), String(Math.floor(Date.now() / 1000))];
  const signature = createHmac('sha256', KEY).update(`id.${timestamp}.${body}`).digest('base64');
  const headers = { 'webhook-id': 'id', 'webhook-timestamp': timestamp, 'webhook-signature': `v1,${signature}` };
  const answer = await pool.request({ path: '/r/gateway', method: 'POST', headers, body });
  await answer.body.dump();
  if (answer.statusCode !== 200) throw new Error(`A callback got ${answer.statusCode}.`);
}

/** Posts until all are acknowledged, and never again one that is. */
async function report(url, ids, type, size, connections) {
  const pool = new Pool(url, { connections });
  let next = 0;
  async function work() {
    while (next < ids.length) {
      next += size;
      const receipts = ids.slice(next - size, next).map((id) => ({ id, type, at: new Date().toISOString() }));
      await until(
        'it is acknowledged',
        () =>
          post(pool, receipts).then(
            () => true,
            () => false,
          ),
        60_000,
        200,
      );
    }
  }
  await Promise.all(Array.from({ length: connections }, work));
  await pool.close();
}

async function slowest(times, ask) {
  let most = 0;
  for (let time = 0; time < times; time++) {
    const started = performance.now();
    await ask(time);
    most = Math.max(most, performance.now() - started);
  }
  return most;
}

export function receipts() {
  return withRig('http', async ({ port, env, client, deliver }) => {
    const secret = `whsec_${KEY.toString('base64')}`;
    const provider = {
      name: 'gateway',
      channel: 'sms',
      type: 'http',
      url: `http://127.0.0.1:${port}/send`,
      receipts: { secret },
    };
    const row = (at) => `${phone(1, at)},Name ${at}`;
    await deliver({
      name: 'sale',
      rows: STORED,
      header: 'phone,name',
      row,
      provider,
      template: { text: 'Hi {{ name }}' },
    });

    // A vendor reports in about the order of sending, and people click in any.
    const postgres = new pg.Client(env.DATABASE_URL);
    await postgres.connect();
    const [{ message_prefix: prefix }] = (await postgres.query('select message_prefix from tasks')).rows;
    const { rows: first } = await postgres.query('select line from message_details where batch_id <= 1000');
    await postgres.end();
    const idOf = (line) => prefix + line.toString(16).padStart(8, '0');
    const scattered = (count, offset) =>
      Array.from({ length: count }, (_, at) => idOf(2 + ((offset + at * 7919) % STORED)));
    const funnel = async () => (await client('reports.funnel', { rule: 'sale' }))[0];
    const applied = (step, count) =>
      until(`${count} are ${step}`, async () => (await funnel())[step] >= count, 600_000, 200);

    async function rates(ids, type, size, connections) {
      const [began, before] = [performance.now(), secondsByName()];
      const rate = () => (1000 * ids.length) / (performance.now() - began);
      await report(env.FANFARE_URL, ids, type, size, connections);
      const taken = rate();
      await applied(type, ids.length);
      console.log(`  ${whole(ids.length)} receipts, ${size} a request\n    ${describeUsage(before, ids.length)}`);
      return { taken, applied: rate() };
    }
    const batches = await rates(
      first.map(({ line }) => idOf(line)),
      TYPES.batches,
      500,
      8,
    );
    const singles = await rates(scattered(40_000, 0), TYPES.singles, 1, 256);

    const doomed = { ...env, FANFARE_PORT: String(await getPort()) };
    const roles = ['--roles', 'public,recorder'];
    let serve = await startServe(doomed, roles);
    const across = scattered(100_000, 1);
    const reporting = report(`http://127.0.0.1:${doomed.FANFARE_PORT}`, across, TYPES.killed, 20, 16);
    if (await Promise.race([reporting.then(() => true), sleep(1500)]))
      throw new Error('All were reported before the kill.');
    await serve.kill();
    serve = await startServe(doomed, roles);
    await reporting;
    await until('the queue is empty', async () => (await client('receipts.sources', {}))[0].queued === 0, 600_000, 500);
    await serve.stop();
    const lost = across.length - (await funnel())[TYPES.killed];

    const funnelMs = await slowest(10, (time) =>
      client('reports.funnel', { by: time % 2 ? 'variant' : 'provider', every: 'hour' }),
    );
    const explainMs = await slowest(10, async (time) => {
      const { messages } = await client('messages.explain', { address: phone(1, (time * 7919 * 101) % STORED) });
      if (!messages[0]?.content) throw new Error('A message was not explained.');
    });
    return [
      {
        met: batches.taken >= 20_000,
        text: `${whole(batches.taken)} receipts a second taken in batches (goal 20,000), and ${whole(batches.applied)} applied`,
      },
      {
        met: singles.taken >= 2000,
        text: `${whole(singles.taken)} singly (goal 2,000), and ${whole(singles.applied)} applied`,
      },
      { met: lost === 0, text: `${lost} of ${whole(across.length)} lost across a kill` },
      { met: funnelMs < 200, text: `with ${whole(STORED)} messages, a funnel in ${whole(funnelMs)} ms (goal 200)` },
      { met: explainMs < 200, text: `explain in ${whole(explainMs)} ms (goal 200)` },
    ];
  });
}
