import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import Papa from 'papaparse';
import type { Task } from '../../schema/operations/tasks.ts';
import { describeApplied } from '../apply.ts';
import { readConfiguration } from '../configuration-file.ts';
import { connect } from '../connection.ts';
import { table } from '../output.ts';
import { watchTask } from '../watch.ts';
import { withLocalStack } from './dev.ts';

const EXAMPLE = fileURLToPath(new URL('../../examples/winter-sale.yaml', import.meta.url));
const DELIVER_WITHIN_MS = 120_000;

interface Mailbox {
  total: number;
  messages: { To: { Address: string }[]; Subject: string }[];
}

export async function demo(): Promise<void> {
  const dir = await mkdtemp(join(tmpdir(), 'fanfare-demo-'));
  console.log('Starting Postgres, Redis, Temporal, Kafka, Mailpit and Fanfare...');
  const timeOut = (): Promise<never> =>
    sleep(DELIVER_WITHIN_MS).then(() => Promise.reject(new Error('The example was not delivered in time.')));
  const ending = await withLocalStack(dir, {}, (env) => Promise.race([runExample(env), timeOut()])).finally(() =>
    rm(dir, { recursive: true, force: true }),
  );
  process.exit(ending === 'done' ? 0 : 1);
}

async function runExample(env: Record<string, string>): Promise<void> {
  const client = connect(env);
  const step = (title: string, body = ''): void => console.log(`\n== ${title}\n${body}`.trimEnd());

  const applied = await client('configuration.apply', {
    configuration: await readConfiguration(EXAMPLE, { client, env }),
  });
  step('fanfare apply examples/winter-sale.yaml', describeApplied(applied));
  const optOut = 'unsubscribed@example.com';
  await client('suppressions.add', { channel: 'email', addresses: [optOut] });
  step(`fanfare suppressions add --channel email ${optOut}`);
  for (const { id } of applied.approvals) {
    await client('approvals.approve', { id });
    step(`fanfare approvals approve ${id}`);
  }

  let planned: Task | undefined;
  while (!planned) [planned] = await sleep(100).then(() => client('tasks.list', {}));
  const task = await watchTask(client, planned.id);
  step(`fanfare tasks watch ${task.id}`, table([{ rule: task.rule, state: task.state, ...task.counts }]));
  const csv = await text(await client('messages.export', { task: task.id }));
  const { data } = Papa.parse<object>(csv, { header: true, skipEmptyLines: true });
  step(`fanfare messages export --task ${task.id}`, table(data, ['address', 'outcome', 'reason', 'detail']));

  const mailbox = (await (await fetch(`${env.MAILPIT_URL}/api/v1/messages`)).json()) as Mailbox;
  const mail = mailbox.messages.map(({ To, Subject }) => ({ to: To[0]?.Address, subject: Subject }));
  step(`Mailpit holds ${mailbox.total} messages`, table(mail));
  if (mailbox.total === 0 || mailbox.total !== task.counts.sent) throw new Error('Mailpit and the report disagree.');
  console.log('\nTo keep a stack running, with Mailpit and Temporal to look at: fanfare dev (npm start in a checkout)');
}
