import { describe, expect, test } from 'vitest';
import { startChannels } from '../support/channels.ts';
import { csvOf, mailboxes, phone } from '../support/fanfare.ts';
import { applied, BROWSER, funnelOf } from '../support/receipts.ts';
import { fanfare } from './shared.ts';

const GMAIL = 'Mozilla/5.0 (Windows NT 5.1; rv:11.0) Gecko Firefox/11.0 (via ggpht.com GoogleImageProxy)';
const visit = (url, agent = BROWSER, method = 'GET') =>
  fetch(url, { method, redirect: 'manual', headers: { 'user-agent': agent } });
const target = async (...args) => (await visit(...args)).headers.get('location');
const linksIn = (html) => [...html.matchAll(/href="([^"]*)"/g)].map((match) => match[1]);

/** Moves all that has happened to the task's messages into the past. */
async function letPass(task, time) {
  await applied(fanfare, task);
  await fanfare.query(
    'update receipts set at = at - $2::interval where batch_id in (select id from batches where task_id = $1)',
    task,
    time,
  );
  await fanfare.query('select ensure_details_partition(current_date - 1)');
  await fanfare.query(
    'update message_details set at = at - $2::interval where batch_id in (select id from batches where task_id = $1)',
    task,
    time,
  );
}

async function sendMail(html, rows = 1, track = ['opens', 'clicks']) {
  const { tenant, email, leg, launch } = await startChannels(fanfare);
  const { email: id } = await launch(csvOf('email', mailboxes(rows)), [
    leg('email', { subject: 'Sale', html }, { track }),
  ]);
  await tenant.closed(id);
  return { tenant, id, mails: email.received.sort((a, b) => a.to.localeCompare(b.to)) };
}

describe.concurrent('tracking', () => {
  const pages = [1, 2, 3, 4, 5].map((number) => `https://shop.example.com/${number}`);
  const fiveLinks = pages.map((url) => `<a href="${url}">Look</a>`).join('');

  test("five links that are fetched at once all redirect, and only the click ten minutes later is a person's", async () => {
    const { tenant, id, mails } = await sendMail(fiveLinks, 2);
    const [prompt, late] = mails.map(({ html }) => linksIn(html).slice(0, 5));
    expect(await Promise.all(prompt.map((url) => target(url)))).toEqual(pages);
    await letPass(id, '10 minutes');
    // A scanner that comes late is known by its burst alone.
    await Promise.all(late.map((url) => visit(url)));
    await applied(fanfare, id);
    await funnelOf(tenant, id, { clicked: 0, opened: 0, machineClicked: 2 });
    expect(await target(prompt[2])).toBe(pages[2]);
    await funnelOf(tenant, id, { clicked: 1, opened: 1, delivered: 1, machineClicked: 2 });
  });

  test("an open through Gmail's proxy an hour later counts, and a machine's is counted apart", async () => {
    const { tenant, id, mails } = await sendMail(`<html><body>${fiveLinks}</body></html>`, 3, ['opens']);
    expect(linksIn(mails[0].html).slice(0, 5)).toEqual(pages);
    const pixels = mails.map(({ html }) => /<img src="([^"]*)"[^>]*><\/body>/.exec(html)[1]);
    await letPass(id, '1 hour');
    expect((await visit(pixels[0], GMAIL)).headers.get('content-type')).toBe('image/gif');
    await visit(pixels[1], 'Mozilla/5.0');
    await visit(pixels[2], BROWSER, 'HEAD');
    await funnelOf(tenant, id, { opened: 1, machineOpened: 2 });
  });

  test('personal links lead where they did, others are left alone, and none can be made to lead elsewhere', async () => {
    const html = `{% for n in (1..2) %}<a class="x" href="https://shop.example.com/{{ n }}?a=1&amp;who={{ name }}#top">{{ n }}</a>{% endfor %}
      <a href="mailto:help@example.com">Help</a> <a href="https://bücher.example/ü">Books</a>`;
    const { tenant, id, mails } = await sendMail(html);
    const [one, two, mailto, books, unsubscribe] = linksIn(mails[0].html);
    expect(await Promise.all([one, two, books].map((url) => target(url, 'curl/8')))).toEqual([
      'https://shop.example.com/1?a=1&who=N0#top',
      'https://shop.example.com/2?a=1&who=N0#top',
      'https://xn--bcher-kva.example/%C3%BC',
    ]);
    expect([mailto, unsubscribe]).toEqual(['mailto:help@example.com', mails[0].unsubscribeUrl]);
    const stem = one.slice(0, one.lastIndexOf('/'));
    const flipped = books.replace(/\/c\/./, (start) => (start.endsWith('A') ? '/c/B' : '/c/A'));
    for (const url of [
      stem,
      `${stem}/${encodeURIComponent('https://evil.example')}`,
      `${stem}/${unsubscribe.split('/').at(-1)}`,
      flipped,
    ])
      expect((await visit(url)).status, url).toBe(404);
    await fetch(unsubscribe, { method: 'POST' });
    await funnelOf(tenant, id, { unsubscribed: 1, machineClicked: 1, clicked: 0 });
  });

  test("an SMS gets short links, which count towards its length, but a link in somebody's name gets none", async () => {
    const { tenant, sms, leg, launch } = await startChannels(fanfare);
    const long = `https://shop.example.com/${'x'.repeat(200)}`;
    const template = {
      text: `{{ name }}: ${long}, or {{ own }}.`,
      variables: { own: { type: 'url' } },
      maxSegments: 1,
    };
    const csv = `phone,name,own\n${phone(0)},https://evil.example,https://shop.example.com/ann`;
    const { sms: id } = await launch(csv, [leg('sms', template, { track: ['clicks'] })]);
    expect((await tenant.closed(id)).counts.sent).toBe(1);
    const [, name, ...links] = /^(\S+): (\S+\/c\/[\w-]{22}), or (\S+\/c\/[\w-]{22})\.$/.exec(sms.received[0].text);
    expect([name, ...(await Promise.all(links.map((url) => target(url))))]).toEqual([
      'https://evil.example',
      long,
      'https://shop.example.com/ann',
    ]);
    expect(
      await tenant.api('templates.preview', {
        name: 'new',
        spec: { name: 'new', channel: 'sms', ...template },
        rule: 'sale',
      }),
    ).toMatchObject({
      segments: 1,
      text: sms.received[0].text.replace(/\/c\/[\w-]{22}/g, `/c/${'test'.padEnd(22, '-')}`),
    });
  });
});
