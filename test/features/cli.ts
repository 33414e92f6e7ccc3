import { statSync } from 'node:fs';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, inject, onTestFinished, test } from 'vitest';
import { until } from '../support/processes.ts';
import { startGateway } from '../support/vendors.ts';
import { fanfare } from './shared.ts';

async function folderWith(files) {
  const dir = await mkdtemp(join(tmpdir(), 'fanfare-cli-'));
  onTestFinished(() => rm(dir, { recursive: true }));
  for (const [name, content] of Object.entries(files)) await writeFile(join(dir, name), content);
  return (name) => join(dir, name);
}

const ruleFile = (provider) => `
providers:
  - name: ${provider}
    channel: sms
    type: http
    url: \${GATEWAY}
    batchSize: \${BATCH}
audiences:
  - { name: members, file: members.csv }
templates:
  - { name: hello, channel: sms, text: "Hi {{ name }}, \${KEPT}" }
rules:
  - { name: hello, audience: members, schedule: now, send: [{ channel: sms, template: hello, provider: ${provider} }] }
`;

test('the example is delivered to Mailpit', async () => {
  const tenant = await fanfare.tenant();
  const json = async (...args) =>
    JSON.parse(
      (await tenant.cli([...args, '--json'], { env: { MAILPIT_SMTP_URL: fanfare.env.MAILPIT_SMTP_URL } })).stdout,
    );
  expect(await json('suppressions', 'add', '--channel', 'email', 'Unsubscribed@example.com', 'x@example.com')).toEqual({
    added: 2,
  });
  const dry = await json('apply', 'examples/winter-sale.yaml', '--dry-run');
  expect(await json('rules', 'list')).toEqual([]);
  const { changes, approvals } = await json('apply', 'examples/winter-sale.yaml');
  expect(changes).toEqual(dry.changes);
  expect(await json('approvals', 'list')).toMatchObject([{ id: approvals[0].id }]);
  await json('approvals', 'approve', approvals[0].id);

  const { id } = await until('the task exists', async () => (await json('tasks', 'list', '--rule', 'winter-sale'))[0]);
  const counts = { audience: 9, sent: 5, skipped: 4, failed: 0, unknown: 0, pending: 0 };
  expect(await json('tasks', 'watch', id)).toMatchObject({
    rule: 'winter-sale',
    channel: 'email',
    state: 'completed',
    counts,
  });
  expect((await (await fetch(`${fanfare.env.MAILPIT_URL}/api/v1/messages`)).json()).total).toBe(5);
  expect((await tenant.cli(['tasks', 'list'])).stdout).toMatch(
    /^ID +RULE .* PENDING +WARNINGS\n\S+ +winter-sale +email +completed /,
  );
  const lines = (await tenant.cli(['messages', 'export', '--task', id])).stdout.split('\n');
  expect([lines[0].split(',').slice(0, 4), lines.length]).toEqual([['id', 'address', 'outcome', 'reason'], 10]);
  expect(await json('apply', 'examples/winter-sale.yaml')).toEqual({ changes: [], approvals: [] });
});

test('apply reads the environment for providers only, and names what is wrong', async () => {
  const tenant = await fanfare.tenant();
  const gateway = await startGateway();
  const path = await folderWith({
    'rule.yaml': ruleFile(tenant.name),
    'typo.yaml': 'rule: []',
    'members.csv': Buffer.from('phone,name\n+31610000001,Ren\xe9 \x80', 'latin1'),
  });
  const env = { GATEWAY: gateway.url, BATCH: '5' };
  const failure = async (args, options) => {
    const { exitCode, stdout, stderr } = await tenant.cli(['apply', ...args], options);
    expect([exitCode, stdout]).toEqual([1, '']);
    return stderr;
  };
  expect(await failure([path('typo.yaml')])).toContain('Unrecognized key: "rule"');
  expect(await failure([path('rule.yaml')])).toContain('needs the environment variable GATEWAY');
  expect(await failure([path('rule.yaml')], { env })).toMatch(/members\.csv: Line 2 is not utf-8 text.*--encoding/);

  const { stdout } = await tenant.cli(['apply', path('rule.yaml'), '--encoding', 'windows-1252'], { env });
  await tenant.cli(/fanfare (approvals approve \S+)/.exec(stdout)[1].split(' '));
  const { text } = await until('it has arrived', () => gateway.received[0]);
  expect(text).toBe('Hi René €, $' + '{KEPT}');
});

test('audiences check needs no server', async () => {
  const path = await folderWith({ 'list.csv': '\uFEFFEmail;First Name\r\nAnn@Example.com;"Lee; Ann"\r\nnope;Bob\r\n' });
  const { stdout } = await (await fanfare.tenant()).cli(['audiences', 'check', path('list.csv'), '--json'], {
    env: { FANFARE_URL: '' },
  });
  expect(JSON.parse(stdout)).toMatchObject({
    columns: ['email', 'first_name'],
    rows: 2,
    problems: [{ line: 3, reason: 'invalid-address', value: 'nope' }],
    sample: [{ email: 'ann@example.com', first_name: 'Lee; Ann' }, { email: 'nope' }],
  });
});

test("client commands find the local stack, whose settings are its owner's alone", async () => {
  const env = { FANFARE_URL: undefined, FANFARE_TOKEN: undefined, FANFARE_DIR: inject('dir') };
  const tenant = await fanfare.tenant();
  expect((await tenant.cli(['members', 'list'], { env })).stdout).toMatch(/operator +admin +true/);
  expect(statSync(join(inject('dir'), 'env')).mode & 0o777).toBe(0o600);
  expect((await tenant.cli(['dev'], { env })).stderr).toContain('already running');
});
