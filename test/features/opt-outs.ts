import PostalMime from 'postal-mime';
import { describe, expect, test } from 'vitest';
import { csvOf, mailboxes, outcomes, phone, zoneAt } from '../support/fanfare.ts';
import { until } from '../support/processes.ts';
import { receipt, setUp } from './channels.ts';
import { fanfare } from './shared.ts';

describe.concurrent('opt-outs', () => {
  test('an opt-out can be of a brand or a topic; a transactional message passes them, but no bounce or block', async () => {
    const { tenant, relay, email } = await setUp();
    await tenant.configure({ topics: [{ name: 'sales' }] });
    const [all, brand, topic, bounced, blocked] = mailboxes(5);
    const add = (address, extent) =>
      tenant.api('suppressions.add', { channel: 'email', addresses: [address], ...extent });
    await Promise.all([
      add(all),
      add(brand, { brand: 'Outlet' }),
      add(topic, { topic: 'sales' }),
      add(bounced),
      add(blocked, { reason: 'blocked' }),
    ]);
    await Promise.all([add(bounced, { reason: 'hard-bounce' }), add('@rival.example', { reason: 'blocked' })]);
    await expect(add(topic, { topic: 'slaes' })).rejects.toThrow('there is no topic named slaes');
    const addresses = [all, brand, topic, bounced, blocked, 'x@mail.rival.example', 'x@archrival.example'];
    const csv = (ofRow) => `email,name,brand\n${addresses.map((address) => `${address},N,${ofRow}`).join('\n')}`;
    const reasons = async (...args) =>
      (await email(...args)).map((outcome) =>
        outcome.replace('skipped ', '').replace(/opted-out|hard-bounce/, (found) => found[0]),
      );

    const [plain, narrow] = await Promise.all([reasons(csv('Main')), reasons(csv('OUTLET'), { topic: 'sales' })]);
    expect(plain.toSpliced(3, 1)).toEqual(['o', 'sent', 'sent', 'blocked', 'blocked', 'sent']);
    expect(narrow.slice(0, 3)).toEqual(['o', 'o', 'o']);
    relay.received.length = 0;
    expect(await reasons(csv('Outlet'), { ...receipt, topic: 'sales' })).toEqual([
      'sent',
      'sent',
      'sent',
      'h',
      'blocked',
      'blocked',
      'sent',
    ]);
    expect(String(relay.received[0].raw)).not.toMatch(/unsubscribe/i);
  });

  test('the preference page narrows what a reader gets, and one click ends it all', async () => {
    const { tenant, relay, email } = await setUp();
    const also = {
      topics: [{ name: 'sales', label: '<b>Sales</b>' }, { name: 'news' }],
      senders: [{ name: 'outlet', channel: 'email', from: 'o@example.com', brand: 'The Outlet' }],
    };
    await email(csvOf('email', mailboxes(1)), { also, send: { sender: 'outlet' } });
    const link = (await PostalMime.parse(relay.received[0].raw)).headers
      .find(({ key }) => key === 'list-unsubscribe')
      .value.slice(1, -1);
    const standing = async () =>
      (await tenant.api('suppressions.list', {})).map(({ brand, topic }) => `${brand}/${topic}`);
    const page = await (await fetch(link)).text();
    expect(page).toContain('&lt;b&gt;Sales&lt;/b&gt;');
    const action = new URL(/action="([^"]+\?preferences)"/.exec(page)[1], link);
    const offered = [...page.matchAll(/name="offered" value="([^"]+)"/g)].map((match) => ['offered', match[1]]);
    const save = (...wanted) =>
      fetch(action, {
        method: 'POST',
        body: new URLSearchParams([...offered, ...wanted.map((key) => ['wanted', key])]),
      });

    for (const method of ['GET', 'HEAD']) await fetch(`${action}&offered=brand`, { method });
    expect(await standing()).toEqual([]);
    expect((await (await save('topic:news')).text()).match(/checked/g).length).toBe(1);
    expect(await standing()).toEqual(['/sales', 'the outlet/']);
    await save('brand', 'topic:sales', 'topic:news');
    expect(await standing()).toEqual([]);
    await fetch(link, { method: 'POST', body: new URLSearchParams({ 'List-Unsubscribe': 'One-Click' }) });
    await save('brand', 'topic:sales', 'topic:news');
    expect(await standing()).toEqual(['/']);
  });

  test('where a market needs consent, only those with a record get marketing', async () => {
    const { tenant, sms } = await setUp();
    await tenant.configure({ consentRequirements: [{ name: 'germany', channels: ['sms'], markets: ['DE'] }] });
    await tenant.cli(['consents', 'add', '--channel', 'sms', '--source', 'the checkout form', phone(0), phone(3)]);
    await tenant.api('consents.remove', { channel: 'sms', addresses: [phone(3)] });
    const csv = `phone,name,market\n${['DE', 'de', 'NL', 'DE'].map((market, row) => `${phone(row)},N,${market}`).join('\n')}`;
    expect(await Promise.all([sms(csv), sms(csv, receipt)])).toEqual([
      ['sent', 'skipped no-consent', 'sent', 'skipped no-consent'],
      Array(4).fill('sent'),
    ]);
    expect(await tenant.api('consents.list', {})).toMatchObject([{ address: phone(0), source: 'the checkout form' }]);
  });
});

describe.concurrent('quiet hours', () => {
  const csv = () =>
    [
      'phone,email,name,time_zone,market',
      `${phone(0)},a@example.com,N,${zoneAt(12)},night`,
      `${phone(1)},b@example.com,N,${zoneAt(2)},`,
      `${phone(2)},c@example.com,N,Mars/Base,night`,
      `${phone(3)},d@example.com,N,,`,
    ].join('\n');
  const markets = [{ name: 'night', timeZone: zoneAt(2) }];

  test('marketing SMS waits for the morning where the zone is known, and never goes if the task is stopped', async () => {
    const { tenant, gateway, sms, email } = await setUp();
    const id = await tenant.launch({ csv: csv(), provider: { url: gateway.url }, also: { markets } });
    await tenant.task(id, ({ counts }) => counts.sent === 2);
    const waiting = () =>
      fanfare.query("select due_at from batches where task_id = $1 and due_at > now() + interval '4 hours'", id);
    await until('two batches wait', async () => (await waiting()).length === 2);
    for (const { due_at } of await waiting())
      expect(due_at.toLocaleTimeString('en-GB', { timeZone: zoneAt(2) })).toBe('08:00:00');

    await tenant.api('tasks.stop', { id });
    expect(outcomes(await tenant.rows((await tenant.closed(id)).id))).toEqual([
      'sent',
      'skipped stopped',
      'skipped stopped',
      'sent',
    ]);
    expect(gateway.addresses().sort()).toEqual([phone(0), phone(3)]);
    expect(await Promise.all([email(csv()), sms(csv(), receipt)])).toEqual([
      Array(4).fill('sent'),
      Array(4).fill('sent'),
    ]);
  });

  test('a message that waited passes the chain again when it falls due, and a tenant can drop instead', async () => {
    const { tenant, gateway, sms } = await setUp();
    const id = await tenant.launch({ csv: csv(), provider: { url: gateway.url }, also: { markets } });
    const waiting = "task_id = $1 and due_at > now() + interval '4 hours' and lease_until is null";
    await until(
      'two batches wait',
      async () => (await fanfare.query(`select from batches where ${waiting}`, id)).length === 2,
    );
    await tenant.api('suppressions.add', { channel: 'sms', addresses: [phone(2)] });
    // The tenant's own hours take the default's place, and the ledger's clock is put forward.
    await tenant.configure({
      quietHours: [{ name: 'lunch', channels: ['sms'], from: '11:00', to: '14:00', action: 'drop' }],
    });
    await fanfare.query(`update batches set due_at = now(), waits = '{}' where ${waiting}`, id);
    expect(outcomes(await tenant.rows((await tenant.closed(id)).id)).slice(1, 3)).toEqual([
      'sent',
      'skipped opted-out',
    ]);
    expect((await sms(csv())).slice(0, 2)).toEqual(['skipped quiet-hours', 'sent']);
  });
});
