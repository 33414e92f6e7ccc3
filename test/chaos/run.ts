// Sends one rule by SMS to a gateway that deduplicates and by email to an SMTP relay, while faults strike.
import { hash, randomUUID } from 'node:crypto';
import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { createTenant } from '../../domain/access/members.ts';
import { openPlatform } from '../../infra/platform.ts';
import { readSettings } from '../../infra/settings.ts';
import { laneTopic } from '../../schema/kafka/topics.ts';
import { createClient } from '../../schema/operations/client.ts';
import { startServe, until } from '../support/processes.ts';
import { faults } from './faults.ts';
import { gateway, relay, Vendor } from './vendors.ts';

const SMTP_CONNECTIONS = 16;
const SMS_BATCH = 50;
const SMS_IN_FLIGHT = 4 * SMS_BATCH;
const RESUME_WITHIN_MS = 20_000;
const PATIENCE_MS = 180_000;

/** Whole numbers below a bound, the same for the same seed. */
function seeded(seed) {
  let draws = 0;
  return (below) => Math.floor((hash('sha256', `${seed} ${draws++}`, 'buffer').readUInt32BE() / 2 ** 32) * below);
}

/** Every kind once, in a seeded order, before any comes again. */
function schedule(random, count) {
  const chosen = [];
  while (chosen.length < count) {
    const left = Object.keys(faults);
    while (left.length > 0) chosen.push(...left.splice(random(left.length), 1));
  }
  return chosen.slice(0, count);
}

async function launch(client, name, rows, [sms, email]) {
  const lines = Array.from(
    { length: rows },
    (_, row) => `+49151${String(row).padStart(7, '0')},p${row}@example.com,N${row}\n`,
  );
  const { id: file } = await client('files.upload', {}, new Blob([`phone,email,name\n${lines.join('')}`]));
  const send = ['sms', 'email'].map((channel) => ({ channel, template: channel, provider: `${name}-${channel}` }));
  const configuration = {
    providers: [
      {
        name: `${name}-sms`,
        channel: 'sms',
        type: 'http',
        url: `http://127.0.0.1:${sms.port}`,
        concurrency: SMS_IN_FLIGHT / SMS_BATCH,
        batchSize: SMS_BATCH,
        rate: 20_000,
        idempotent: true,
        timeout: '2s',
      },
      {
        name: `${name}-email`,
        channel: 'email',
        type: 'smtp',
        url: `smtp://127.0.0.1:${email.port}`,
        from: 'news@example.com',
        concurrency: SMTP_CONNECTIONS,
        timeout: '2s',
      },
    ],
    audiences: [{ name: 'all', file }],
    templates: [
      { name: 'sms', channel: 'sms', text: 'Hi {{ name }}' },
      { name: 'email', channel: 'email', subject: 'Hi', text: 'Hi {{ name }}' },
    ],
    rules: [{ name: 'chaos', audience: 'all', schedule: 'now', send }],
  };
  await client('approvals.approve', { id: (await client('configuration.apply', { configuration })).approvals[0].id });
  await until('the tasks exist', async () => (await client('tasks.list', {})).length === 2);
}

/** Compares each row of the export with the vendor's own log. */
async function judge(client, task, vendor) {
  const tally = {
    rows: 0,
    duplicates: 0,
    lost: 0,
    misreported: 0,
    sent: 0,
    unknown: 0,
    failed: 0,
    skipped: 0,
    pending: 0,
  };
  const unknowns = [];
  const listed = new Uint8Array(vendor.log.length);
  for await (const line of createInterface({
    input: Readable.from(await client('messages.export', { task: task.id })),
  })) {
    const [id, address, outcome, reason] = line.split(',');
    if (id === 'id') continue;
    if (outcome === 'unknown') unknowns.push({ reason, at: Date.parse(/\d{4}-\d\d-\d\dT[\d:.]+Z/.exec(line)[0]) });
    const row = Number(task.channel === 'sms' ? address.slice(-7) : /\d+/.exec(address)[0]);
    const times = vendor.log[row];
    if (listed[row]++ === 0) tally.rows++;
    tally[outcome]++;
    if (times > 1) tally.duplicates++;
    if (times === 0 && outcome !== 'unknown' && outcome !== 'failed') tally.lost++;
    if (times > 0 && outcome !== 'unknown' && outcome !== 'sent') tally.misreported++;
  }
  return { ...tally, unknowns };
}

export async function runChaos({ dir, env, seed, rows, faultCount, say }) {
  const platform = await openPlatform(readSettings({ ...env, FANFARE_LOG_LEVEL: 'error' }), 'chaos');
  const name = `chaos-${randomUUID().slice(0, 8)}`;
  const client = createClient(
    env.FANFARE_URL,
    await createTenant(platform.db, name, { name: 'operator', operator: true }),
  );
  const vendors = await Promise.all([gateway, relay].map((kind) => new Vendor(rows, kind).start()));
  const figures = { slowestResumeMs: 0, pauses: 0, leftAfterPause: false };
  /** Each fault, with when it began and how many emails promise 3 lets it leave unknown. */
  const struck = [];

  /** Does what an operator would for a task that paused itself. */
  async function tasks() {
    const found = await until('the API answers', () => client('tasks.list', {}).catch(() => undefined), PATIENCE_MS);
    for (const { id } of found.filter(({ state }) => state === 'paused')) {
      await client('tasks.resume', { id }).then(
        () => figures.pauses++,
        () => {},
      );
    }
    return found;
  }
  const recorded = async () => (await tasks()).reduce((sum, { counts }) => sum + counts.sent, 0);

  const scene = {
    dir,
    env,
    platform,
    vendors,
    processes: {},
    leaseMs: platform.settings.FANFARE_LEASE,
    random: seeded(seed),
    async start(process) {
      scene.processes[process] = await startServe({ ...env, FANFARE_PIPELINES: '1' }, [
        '--roles',
        process.replace(/\d/, ''),
      ]);
    },
    /** Promise 3, for one hard kill. */
    allowUnknowns() {
      struck.at(-1).allowed = SMTP_CONNECTIONS + Math.max(1, vendors[1].peak());
    },
    /** Promise 4. What was claimed may leave for the life of a claim, and then nothing. */
    async pauseAndWatch() {
      const running = await tasks();
      for (const { id } of running) await client('tasks.pause', { id });
      const delivered = () => vendors.map((vendor) => vendor.delivered);
      const [atPause, peaks] = [delivered(), vendors.map((vendor) => vendor.peak())];
      const claimed = [SMS_IN_FLIGHT + Math.max(SMS_BATCH, peaks[0]), SMTP_CONNECTIONS + Math.max(1, peaks[1])];
      await sleep(platform.settings.FANFARE_CLAIM_LIFE + 1000);
      figures.leftAfterPause ||= delivered().some((count, index) => count - atPause[index] > claimed[index]);
      for (const { id } of running) await client('tasks.resume', { id });
    },
    resumedAfter(milliseconds) {
      figures.slowestResumeMs = Math.max(figures.slowestResumeMs, milliseconds);
    },
    async untilSending() {
      const [before, recordedBefore] = [vendors.map(({ delivered }) => delivered), await recorded()];
      const moved = async () =>
        (await recorded()) > recordedBefore && vendors.every(({ delivered }, index) => delivered > before[index]);
      await until('both vendors get messages and they are recorded', moved, PATIENCE_MS, 100);
    },
  };

  try {
    await Promise.all(['api', 'workflows', 'recorder', 'pipeline1', 'pipeline2'].map(scene.start));
    const step = rows / (faultCount + 3);
    for (const vendor of vendors) vendor.pace = 1.5 * step;
    await launch(client, name, rows, vendors);
    const lanes =
      'select t.tenant_id as "tenantId", provider_id as "providerId" from tasks t join tenants n on n.id = t.tenant_id where name = $1 order by channel';
    scene.lanes = (await platform.pool.query(lanes, [name])).rows.map(laneTopic);

    for (const [index, fault] of schedule(scene.random, faultCount).entries()) {
      for (const vendor of vendors) vendor.pace = (index + 1.5) * step;
      const reached = async () => (await tasks()) && vendors.every(({ delivered }) => delivered >= (index + 1) * step);
      await until(`fault ${index + 1} is due`, reached, PATIENCE_MS, 100);
      if (vendors.some(({ delivered }) => delivered >= rows))
        throw new Error('The sending was over before the faults.');
      say(
        `${String(index + 1).padStart(2)}. at ${vendors.map(({ delivered }) => delivered).join(' SMS and ')} emails: ${fault}`,
      );
      struck.push({ fault, at: Date.now(), allowed: 0 });
      await faults[fault](scene);
      await scene.untilSending();
      // So that each unknown row is charged to the fault that caused it.
      const abandoned = 'select from batches where lease_until < $1::timestamptz + $2::interval';
      const since = [new Date(struck.at(-1).at + 500), `${scene.leaseMs} ms`];
      if (struck.at(-1).allowed > 0) {
        const takenOver = async () => (await platform.pool.query(abandoned, since)).rowCount === 0;
        await until('the abandoned batches are taken over', takenOver, PATIENCE_MS, 100);
        await scene.untilSending();
      }
    }

    for (const vendor of vendors) vendor.pace = Number.POSITIVE_INFINITY;
    const closed = async () => {
      const found = await tasks();
      return found.length === 2 && found.every(({ closedAt }) => closedAt) && found.toReversed();
    };
    const ended = await until('both tasks have closed', closed, PATIENCE_MS, 250);
    const [sms, email] = [await judge(client, ended[0], vendors[0]), await judge(client, ended[1], vendors[1])];
    const interrupted = email.unknowns.filter(({ reason }) => reason === 'interrupted');
    const byFault = Map.groupBy(interrupted, ({ at }) => struck.findLast((fault) => fault.at <= at));
    const excess = [...byFault].filter(([fault, rows]) => rows.length > (fault?.allowed ?? 0));
    for (const [fault, rows] of byFault)
      say(`${fault?.fault} left ${rows.length} emails unknown, of ${fault?.allowed} allowed`);
    // A frozen process may also find that its requests have timed out.
    const freezes = struck.filter(({ fault }) => fault.startsWith('SIGSTOP of a pipeline')).length;
    const unanswered = vendors[1].unanswered + freezes * SMTP_CONNECTIONS;

    const checks = {
      'both tasks completed': ended.every(({ state }) => state === 'completed'),
      'the counters agree with the export': [sms, email].every(
        ({ sent, unknown }, index) => ended[index].counts.sent === sent && ended[index].counts.unknown === unknown,
      ),
      'every row is listed with its outcome': [sms, email].every((tally) => tally.rows === rows && tally.pending === 0),
      'nothing came twice': sms.duplicates + email.duplicates === 0,
      'nothing was silently lost': sms.lost + email.lost === 0,
      'nothing that arrived is reported as not sent': sms.misreported + email.misreported === 0,
      'the gateway got every address, and none is unknown': sms.sent === rows,
      'no fault left more unknown than promised': excess.length === 0,
      'other unknown emails were left unanswered by the relay': email.unknown - interrupted.length <= unanswered,
      'only claimed messages left after a pause': !figures.leftAfterPause,
      'sending resumed within 20 s of a role returning': figures.slowestResumeMs <= RESUME_WITHIN_MS,
    };
    return { sms, email, ...figures, broken: Object.keys(checks).filter((check) => !checks[check]) };
  } finally {
    await Promise.all((scene.copiers ?? []).map((copier) => copier.stop()));
    await Promise.all(Object.values(scene.processes).map((running) => running.stop()));
    for (const vendor of vendors) vendor.stop();
    await platform.close();
  }
}
