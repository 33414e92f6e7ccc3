// What the benchmarks with many tenants have in common.
import pg from 'pg';
import { createClient } from '../schema/operations/client.ts';
import { until } from '../test/support/processes.ts';
import { phone } from './bulk.ts';
import { withRig } from './rig.ts';

const UNREADY = `
  select from plans p left join tasks t on t.plan_id = p.id
  where closed_at is null and (audience is null or shards > (select count(*) from shards s where s.task_id = t.id))
  union all select from approvals where closed_at is null`;

export const inSeconds = (seconds) => ({
  at: new Date(Date.now() + seconds * 1000).toISOString().slice(0, 19),
  timeZone: 'UTC',
});

async function tenantOf({ client, env }, name) {
  const { token } = await client('tenants.invite', { name, admin: 'admin' });
  const api = createClient(env.FANFARE_URL, token);
  const applyAndApprove = async (configuration) =>
    api('approvals.approve', { id: (await api('configuration.apply', { configuration })).approvals[0].id });

  /** Its messages say the rule's name, by which the receiver knows them. */
  async function launch(rule, range, rows, schedule = () => 'now') {
    function* lines() {
      yield Buffer.from('phone\n');
      for (let start = 0; start < rows; start += 10_000)
        yield Buffer.from(
          Array.from({ length: Math.min(10_000, rows - start) }, (_, at) => `${phone(range, start + at)}\n`).join(''),
        );
    }
    const { id: file } = await api('files.upload', {}, ReadableStream.from(lines()));
    const send = [{ channel: 'sms', provider: 'gateway', template: { text: rule } }];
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

/** Two pipeline processes, and tenants that share a provider that takes 10 a request. */
export function withTenants(names, path, fields, act) {
  async function run(rig) {
    const url = `http://127.0.0.1:${rig.port}/${path}`;
    const providers = [{ name: 'gateway', channel: 'sms', type: 'http', url, batchSize: 10, ...fields }];
    await rig.client('configuration.apply', {
      configuration: { providers, tenants: names.map((name) => ({ name, providers: ['gateway'] })) },
    });
    const tenants = [];
    for (const name of names) tenants.push(await tenantOf(rig, name));
    const postgres = new pg.Client(rig.env.DATABASE_URL);
    await postgres.connect();
    const untilLoaded = () =>
      until('every shard is loaded', async () => (await postgres.query(UNREADY)).rowCount === 0, 600_000, 1000);
    return act({ ...rig, untilLoaded }, tenants).finally(() => postgres.end());
  }
  return withRig('http', run, { FANFARE_PIPELINES: '2' });
}
