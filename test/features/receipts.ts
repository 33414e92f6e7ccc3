import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { selfSigned } from '../support/certificate.ts';
import { approveAll, finalStatus, startChannels } from '../support/channels.ts';
import { csvOf, mailboxes, outcomes, phone, phones } from '../support/fanfare.ts';
import { startFtp, startSftp } from '../support/file-servers.ts';
import { until } from '../support/processes.ts';
import { applied, callBack, funnelOf, mailReport, SECRET } from '../support/receipts.ts';
import { startGateway, startRelay, startService } from '../support/vendors.ts';
import { fanfare } from './shared.ts';

const { FANFARE_URL } = fanfare.env;

async function setUp(rows, { answer, receipts = { secret: SECRET }, ...more } = {}) {
  const [tenant, gateway] = [await fanfare.tenant(), await startGateway(answer)];
  const provider = `${tenant.name}-sms`;
  const { id } = await tenant.deliver({
    csv: csvOf('phone', phones(rows)),
    provider: { url: gateway.url, receipts, ...more },
  });
  const ids = (await tenant.rows(id)).map((row) => row.id);
  return {
    tenant,
    gateway,
    provider,
    id,
    ids,
    report: (entries, options) => callBack(FANFARE_URL, provider, entries, options),
  };
}

const suppressed = async (tenant) =>
  (await tenant.api('suppressions.list', {})).map(({ address, reason }) => `${address} ${reason}`);

describe.concurrent('receipts', () => {
  test('"delivered" before "sent", and twice, is delivered once', async () => {
    const { tenant, id, ids, report } = await setUp(3);
    for (const type of ['delivered', 'sent', 'delivered'])
      expect((await report([{ id: ids[0], type }])).status).toBe(200);
    await report(['undelivered', 'DELIVERED', 'unconfirmed'].map((type) => ({ id: ids[1], type })));
    await applied(fanfare, id);
    await funnelOf(tenant, id, { sent: 3, delivered: 2, undelivered: 0, unconfirmed: 0, awaited: 1 });
    expect((await tenant.rows(id)).map(({ state }) => state)).toEqual(['delivered', 'delivered', 'sent']);
  });

  test('a bounce labelled transient is permanent with 5.4.4 and soft with 4.2.2, and only what is against the address suppresses it', async () => {
    const { tenant, id, ids, report } = await setUp(6);
    await report([
      ...['5.4.4', '4.2.2', '5.7.1'].map((status, at) => ({ id: ids[at], type: 'bounced', permanent: false, status })),
      { id: ids[3], type: 'complained' },
      { id: ids[4], type: 'unsubscribed' },
    ]);
    await funnelOf(tenant, id, { bounced: 3, complained: 1, unsubscribed: 1, delivered: 2, failed: 0 });
    expect(await tenant.api('reports.reasons', { task: id })).toMatchObject([
      { outcome: 'bounced', reason: 'permanent', count: 2 },
      { outcome: 'bounced', reason: 'soft', count: 1 },
    ]);
    expect(await suppressed(tenant)).toEqual([
      `${phone(0)} hard-bounce`,
      `${phone(3)} complaint`,
      `${phone(4)} opted-out`,
    ]);
    const [again] = await tenant.api('rules.run', { name: 'sale' });
    await tenant.closed(again.id);
    expect(outcomes(await tenant.rows(again.id))).toEqual([
      'skipped hard-bounce',
      'sent',
      'sent',
      'skipped complaint',
      'skipped opted-out',
      'sent',
    ]);
  });

  test('a forged or stale callback is refused, a bad entry costs no good one, and a vendor speaks only for its own messages', async () => {
    const [{ tenant, id, ids, report }, other] = await Promise.all([setUp(2), setUp(1)]);
    const bounce = [{ id: ids[0], type: 'bounced' }];
    expect((await report(bounce, { secret: `whsec_${btoa('x'.repeat(24))}` })).status).toBe(401);
    expect((await report(bounce, { at: new Date(Date.now() - 600_000) })).status).toBe(401);
    expect((await callBack(FANFARE_URL, 'nobody', bounce)).status).toBe(401);
    await other.report(bounce);
    const answer = await report([
      { id: 'x', type: 'delivered' },
      { id: ids[0], type: 'read' },
      null,
      { id: ids[1], type: 'delivered', detail: 'a\0b' },
    ]);
    expect(await answer.json()).toMatchObject({
      accepted: 1,
      rejected: 3,
      problems: { 0: "receipts.0: id: is not a message's id" },
    });
    await applied(fanfare, id);
    await funnelOf(tenant, id, { delivered: 1, bounced: 0 });
    expect(await suppressed(tenant)).toEqual([]);
  });

  test('one that comes before our own record waits for it, by either id', async () => {
    const tenant = await fanfare.tenant();
    const gateway = await startGateway(async ([first, second]) => {
      await callBack(FANFARE_URL, `${tenant.name}-sms`, [
        { id: first.id, type: 'delivered' },
        { providerId: 17, type: 'clicked' },
      ]);
      const tried = 'select from receipt_queue where strpos(receipts, $1) > 0 and due_at > received_at';
      await until('they have been looked at', async () => (await fanfare.query(tried, first.id)).length > 0);
      return {
        body: { results: [first, second].map(({ id }, at) => ({ id, status: 'accepted', providerId: 16 + at })) },
      };
    });
    const { id } = await tenant.deliver({
      csv: csvOf('phone', phones(2)),
      provider: { url: gateway.url, receipts: { secret: SECRET } },
    });
    await funnelOf(tenant, id, { delivered: 2, opened: 1, clicked: 1 });
  });

  test('one settles an unknown as sent, and resending leaves that row alone', async () => {
    let broken = true;
    const { tenant, gateway, id, ids, report } = await setUp(3, {
      answer: () => (broken ? { status: 500 } : undefined),
    });
    await report([{ id: ids[1], type: 'delivered' }]);
    await funnelOf(tenant, id, { sent: 1, unknown: 2, delivered: 1 });
    expect(outcomes(await tenant.rows(id))).toEqual(['unknown no-answer', 'sent receipt', 'unknown no-answer']);
    broken = false;
    await tenant.api('tasks.resendUnknown', { id, reason: 'They never came' });
    expect((await tenant.closed(id)).counts).toMatchObject({ sent: 3, unknown: 0 });
    expect(gateway.addresses().sort()).toEqual([phone(0), phone(2)]);
  });

  test('direct messages, their fallbacks and the inbox have them too', async () => {
    const { tenant, leg, named } = await startChannels(fanfare, { receipts: { secret: SECRET } });
    await tenant.api('contacts.upsert', { contacts: [{ id: 'c1' }] });
    await approveAll(
      tenant,
      await tenant.configure({
        scenes: [{ name: 'order', send: [leg('sms', 'Hi', { fallback: [leg('inbox', 'Hi')] })] }],
      }),
    );
    const { recipients } = await tenant.api('messages.send', {
      event: 'order',
      to: [{ phone: phone(0) }, { contact: 'c1' }],
    });
    const [sms, moved] = await Promise.all(recipients.map(({ messages }) => finalStatus(tenant, messages[0].id)));
    const inbox = await finalStatus(tenant, moved.fallback);
    await callBack(FANFARE_URL, named('sms'), [{ id: sms.id, type: 'undelivered' }]);
    const { token } = await tenant.api('inboxes.token', { contact: 'c1' });
    await fetch(`${FANFARE_URL}/v1/inbox/read`, { method: 'POST', headers: { authorization: `Bearer ${token}` } });
    await funnelOf(tenant, sms.task, { undelivered: 1 });
    await funnelOf(tenant, inbox.task, { delivered: 1, opened: 1 });
    expect((await tenant.api('messages.get', { id: sms.id })).state).toBe('undelivered');
  });

  test('mailed bounces and complaints count if they quote a message of ours', async () => {
    const [tenant, relay] = [await fanfare.tenant(), await startRelay()];
    const provider = { url: relay.url, returnPath: 'bounces@example.com', receipts: { secret: SECRET } };
    const { id } = await tenant.deliver({ csv: csvOf('email', mailboxes(4)), provider });
    const mails = mailboxes(4).map((address) => relay.received.find(({ to }) => to === address));
    expect(mails[0].from).toBe('bounces@example.com');
    const dsn = (raw, action, status) =>
      mailReport(raw, 'delivery-status', [
        'Reporting-MTA: dns; example.net',
        '',
        'Final-Recipient: rfc822; x@example.com',
        `Action: ${action}`,
        `Status: ${status}`,
        'Diagnostic-Code: smtp; No such',
        '  user here',
      ]);
    const name = `${tenant.name}-email`;
    const pipe = (input) => tenant.cli(['receipts', 'upload', name, '-', '--format', 'mail'], { input });
    expect((await pipe(dsn(mails[0].raw, 'failed', '5.1.1').replaceAll('\r\n', '\n'))).exitCode).toBe(0);
    await callBack(FANFARE_URL, name, dsn(mails[1].raw, 'delayed', '4.4.1'));
    await callBack(
      FANFARE_URL,
      name,
      mailReport(mails[2].raw, 'feedback-report', ['Feedback-Type: abuse', 'User-Agent: x/1', 'Version: 1']),
    );
    const forged = mails[0].raw.toString().replace(/(Message-ID: <[\w-]{35})\w/, '$15');
    expect(await pipe(dsn(forged, 'failed', '5.1.1'))).toMatchObject({
      exitCode: 1,
      stdout: expect.stringContaining("doesn't quote"),
    });

    await applied(fanfare, id);
    await funnelOf(tenant, id, { bounced: 1, complained: 1, unconfirmed: 2, awaited: 0 });
    expect(await suppressed(tenant)).toEqual(['person0@example.com hard-bounce', 'person2@example.com complaint']);
    const { messages } = await tenant.api('messages.explain', { address: 'person0@example.com' });
    expect(messages[0].history.at(-1)).toMatchObject({ event: 'bounced', detail: '5.1.1 No such user here' });
  });

  test('an uploaded file is read as people save it, and names its bad lines', async () => {
    const { tenant, provider, id, ids } = await setUp(3);
    const upload = (csv) => tenant.api('receipts.upload', { provider }, new Blob([csv]));
    const lines = [
      '\uFEFFDelivery report',
      'Message ID;Event;Time',
      `${ids[0].toUpperCase()};Delivered;2027-01-02 09:00`,
      `${ids[1]};delivered;1798880400`,
      `${ids[2]};delivered;2/1/27`,
    ];
    expect(await upload(lines.join('\r\n'))).toMatchObject({
      accepted: 2,
      problems: [expect.stringMatching(/^line 5: at: must be a time/)],
    });
    await funnelOf(tenant, id, { delivered: 2 });
    await expect(upload('id,when\n1,2')).rejects.toThrow('needs the columns type');
    await expect(upload('a,b\n1,2')).rejects.toThrow('column named id or provider_id');
  });

  test('the Schedule polls an API from its cursor, through a failure, and a backfill counts nothing twice', async () => {
    const [feed, state] = [[], { broken: false }];
    const vendor = await startService((path) => {
      const from = Number(new URL(path, 'http://x').searchParams.get('cursor') ?? 0);
      const receipts = feed.slice(from, from + 2);
      return state.broken ? { status: 503 } : { body: { receipts, next: String(from + receipts.length) } };
    });
    const poll = { url: `${vendor.url}/receipts`, headers: { authorization: 'Bearer key' } };
    const { tenant, provider, id, ids } = await setUp(5, { receipts: { poll } });
    const source = async () => (await tenant.api('receipts.sources', {})).find((one) => one.provider === provider);
    const collectUntil = (what, look, input) =>
      until(what, async () => (await tenant.api('receipts.collect', { provider, ...input })) && look(), 60_000, 700);

    feed.push(...ids.slice(0, 3).map((id) => ({ id, type: 'delivered' })));
    await fanfare.platform.temporal.client.schedule.getHandle('receipts').trigger();
    await funnelOf(tenant, id, { delivered: 3 });
    state.broken = true;
    await collectUntil('it has failed', async () => (await source()).failure === 'its API: it answered 503');
    state.broken = false;
    feed.push({ id: ids[3], type: 'delivered' });
    await collectUntil('it works again', async () => !(await source()).failure);
    await funnelOf(tenant, id, { delivered: 4 });
    const fromStart = () => vendor.requests.filter(({ path }) => !/cursor=[1-9]/.test(path)).length;
    const before = fromStart();
    expect(vendor.requests.filter(({ path }) => path.endsWith('cursor=2'))).toHaveLength(1);

    feed[0] = { id: ids[4], type: 'delivered' };
    await collectUntil('it has started again', () => fromStart() > before, { backfill: true });
    await funnelOf(tenant, id, { delivered: 5, awaited: 0 });
    expect(vendor.requests[0].headers.authorization).toBe('Bearer key');
  });

  test.for(['sftp', 'ftp', 'ftps'])(
    'files are collected over %s, again when they change, and past one that is broken',
    { timeout: 600_000 },
    async (kind, { onTestFinished }) => {
      const dir = await mkdtemp(join(tmpdir(), 'fanfare-files-'));
      onTestFinished(() => rm(dir, { recursive: true, force: true }));
      const folder = join(dir, 'out');
      await mkdir(folder);
      const files = await (kind === 'sftp' ? startSftp : startFtp)(
        dir,
        folder,
        onTestFinished,
        kind === 'ftps' ? selfSigned() : undefined,
      );
      const { tenant, gateway, provider, id, ids } = await setUp(4, { receipts: { files } });
      const csv = (some) => `id,type\n${some.map((one) => `${one},delivered\n`).join('')}`;
      const collectUntil = (look) =>
        until(
          'it is collected',
          async () => (await tenant.api('receipts.collect', { provider })) && look(),
          60_000,
          1000,
        );
      const delivered = (count) => async () => (await tenant.api('tasks.get', { id })).funnel.delivered === count;

      await writeFile(join(folder, 'a broken.csv'), 'no,header\n'.repeat(100_000));
      await writeFile(join(folder, 'b.csv'), csv(ids.slice(0, 2)));
      await writeFile(join(folder, 'c.csv.part'), csv(ids));
      await collectUntil(delivered(2));
      await writeFile(join(folder, 'b.csv'), csv(ids.slice(0, 3)));
      await collectUntil(delivered(3));
      const letters = await tenant.api('deadLetters.list', { limit: 1000 });
      expect(letters.filter(({ cause }) => cause.includes(`a broken.csv of ${provider}`))).toHaveLength(1);

      const wrong = {
        sftp: { hostKey: `SHA256:${'A'.repeat(43)}` },
        ftp: { password: 'other' },
        ftps: { ca: undefined },
      }[kind];
      await tenant.configure({
        providers: [
          {
            name: provider,
            channel: 'sms',
            type: 'http',
            url: gateway.url,
            receipts: { files: { ...files, ...wrong } },
          },
        ],
      });
      const failure = await collectUntil(
        async () => (await tenant.api('receipts.sources', {})).find((one) => one.provider === provider).failure,
      );
      expect(failure).toMatch({ sftp: `its host key is ${files.hostKey}`, ftp: '530', ftps: 'self-signed' }[kind]);
    },
  );
});
