// Kills sharding near its end, and compares the result with that of a run that was left alone.
import { createHash } from 'node:crypto';
import { openPlatform } from '../../infra/platform.ts';
import { readSettings } from '../../infra/settings.ts';
import { createClient } from '../../schema/operations/client.ts';
import { startServe, until } from '../support/processes.ts';

const PATIENCE_MS = 600_000;

/** One row in fifty repeats an address from far earlier in the file. */
function* csv(rows) {
  yield Buffer.from('phone,name\n');
  for (let start = 0; start < rows; start += 10_000) {
    const line = (row) => `+49151${String(row % 50 === 49 ? Math.floor(row / 3) : row).padStart(8, '0')},N${row}\n`;
    yield Buffer.from(
      Array.from({ length: Math.min(10_000, rows - start) }, (_, index) => line(start + index)).join(''),
    );
  }
}

export async function runSharding({ env, rows }) {
  const platform = await openPlatform(readSettings(env), 'chaos');
  const query = async (text, ...values) => (await platform.pool.query(text, values)).rows;
  const client = createClient(env.FANFARE_URL, env.FANFARE_TOKEN);
  const start = () => startServe(env, ['--roles', 'api,workflows']);
  let serve = await start();

  async function launch(name, file) {
    const configuration = {
      providers: [{ name: 'unused', channel: 'sms', type: 'http', url: 'http://127.0.0.1:9' }],
      audiences: [{ name, file }],
      templates: [{ name, channel: 'sms', text: 'Hi' }],
      rules: [
        { name, audience: name, schedule: 'now', send: [{ channel: 'sms', template: name, provider: 'unused' }] },
      ],
    };
    await client('approvals.approve', { id: (await client('configuration.apply', { configuration })).approvals[0].id });
    return (await until('the task exists', async () => (await client('tasks.list', { rule: name }))[0])).id;
  }

  async function digestOfRows(task) {
    const loaded =
      'select from tasks where id = $1 and audience is not null and shards = (select count(*) from shards where task_id = $1)';
    await until('every shard is loaded', async () => (await query(loaded, task)).length > 0, PATIENCE_MS, 250);
    const digest = createHash('sha256');
    let count = 0;
    for (const batch of await query(
      'select key, start, length, length(states) as rows from batches where task_id = $1 order by 1, 2',
      task,
    )) {
      digest.update(await platform.store.read(batch.key, batch.start, batch.length));
      count += batch.rows;
    }
    return `${count} ${digest.digest('hex')}`;
  }

  try {
    const { id: file } = await client('files.upload', {}, ReadableStream.from(csv(rows)));
    const bytes = Number((await query('select bytes from files where id = $1', file))[0].bytes);
    const task = await launch('killed', file);
    const parts = () => query('select watermark::float, key from parts where task_id = $1 order by 1', task);
    await until('90% is sharded', async () => (await parts()).at(-1)?.watermark >= 0.9 * bytes, PATIENCE_MS, 5);
    await serve.kill();
    const before = await parts();
    serve = await start();

    const digest = await digestOfRows(task);
    const after = await parts();
    const kept = after.filter(({ key }) => key.endsWith('-1')).at(-1)?.watermark ?? 0;
    // The first attempt can't have read past the end of the part that it was writing.
    const readAtMost = after[before.length]?.watermark ?? bytes;
    const [killedAt, redone] = [before.at(-1).watermark / bytes, (readAtMost - kept) / bytes];
    const checks = {
      'the kill came before the end': killedAt < 1,
      'under 10% was done again': redone < 0.1,
      'the rows are those of an undisturbed run':
        digest.startsWith(`${rows} `) && digest === (await digestOfRows(await launch('calm', file))),
    };
    return { killedAt, redone, broken: Object.keys(checks).filter((check) => !checks[check]) };
  } finally {
    await serve.stop();
    await platform.close();
  }
}
