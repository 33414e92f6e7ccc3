// Adds a history of each workflow to test/histories. Run it after a change to workflows/, and
// keep the earlier files: they stand for the workflows that are running when users upgrade.

import { hash } from 'node:crypto';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { historyToJSON } from '@temporalio/common/lib/proto-utils';
import { execa } from 'execa';
import { openPlatform } from '../../infra/platform.ts';
import { readSettings } from '../../infra/settings.ts';
import { createClient } from '../../schema/operations/client.ts';
import { standingSchedules } from '../../temporal.config.ts';
import { FANFARE, startDev, until } from './processes.ts';

const dir = await mkdtemp(join(tmpdir(), 'fanfare-histories-'));
const dev = await startDev(dir, [], { FANFARE_SWEEP_EVERY: '2s', FANFARE_PREPARE_AHEAD: '3s' });
const api = createClient(dev.env.FANFARE_URL, dev.env.FANFARE_TOKEN);
const platform = await openPlatform(readSettings(dev.env), 'histories');
const { workflow, schedule } = platform.temporal.client;

// A rule with a segment that waits for its time, and is paused and resumed by signals, takes the longest path.
await execa(FANFARE, ['apply', 'examples/winter-sale.yaml'], { env: dev.env });
const { version: _, ...rule } = await api('rules.get', { name: 'winter-sale' });
const at = new Date(Date.now() + 6000).toISOString().slice(0, 19);
const everybody = { name: rule.audience, segment: { all: [] } };
await api('audiences.put', { name: rule.audience, spec: everybody });
const { approvals } = await api('rules.put', { name: rule.name, spec: { ...rule, schedule: { at, timeZone: 'UTC' } } });
await api('approvals.approve', { id: approvals[0].id });
const inState = (state) => until(`it is ${state}`, async () => (await api('tasks.list', { state }))[0]);
const handle = workflow.getHandle((await api('tasks.get', { id: (await inState('ready')).id })).workflowId);
await until('it takes the signal', () =>
  handle.signal('pause').then(
    () => true,
    () => false,
  ),
);
await inState('paused');
await handle.signal('resume');
await api('contacts.import', {}, new Blob(['email\nann@example.com']));
await api('people.erase', { person: 'nobody@example.com' });
const receipts = { poll: { url: `${dev.env.FANFARE_URL}/readyz` } };
await api('providers.put', {
  name: 'polled',
  spec: { name: 'polled', channel: 'sms', type: 'http', url: receipts.poll.url, receipts },
});
for (const name of Object.keys(standingSchedules)) await schedule.getHandle(name).trigger();
const running = "ExecutionStatus = 'Running' and WorkflowType != 'sweep'";
await inState('completed');
await until('all have ended', async () => (await workflow.count(running)).count === 0);

const latest = new Map((await Array.fromAsync(workflow.list())).reverse().map((found) => [found.type, found]));
for (const { type, workflowId, runId } of latest.values()) {
  const history = JSON.parse(historyToJSON(await workflow.getHandle(workflowId, runId).fetchHistory()));
  // Workers are named for the machine that they run on.
  const text = JSON.stringify({ workflowId, history }).replace(/\d+@[\w.-]+/g, 'worker');
  await writeFile(
    new URL(`../histories/${type}-${hash('sha256', text).slice(0, 8)}.json`, import.meta.url),
    `${text}\n`,
  );
}
await platform.close();
await dev.stop();
await rm(dir, { recursive: true });
