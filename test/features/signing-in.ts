import { once } from 'node:events';
import { createServer } from 'node:http';
import getPort from 'get-port';
import Provider from 'oidc-provider';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { createClient } from '../../schema/operations/client.ts';
import { phones } from '../support/fanfare.ts';
import { fanfare, issuer } from './shared.ts';

const { FANFARE_URL } = fanfare.env;
const anyone = createClient(FANFARE_URL, '');
const PASSWORD = 'correct horse battery';

describe.concurrent('signing in', () => {
  test('a password gives a session, is stored nowhere, and changing it ends the other sessions', async () => {
    const tenant = await fanfare.tenant();
    const viewer = await tenant.member('viewer');
    expect((await viewer.cli(['me', 'set-password'], { input: 'short\n' })).stderr).toContain('at least 12 characters');
    await viewer.cli(['me', 'set-password'], { input: `${PASSWORD}\n` });
    const { stdout } = await viewer.cli(['me', 'sign-in', '--tenant', tenant.name, '--member', 'viewer'], {
      input: PASSWORD,
    });
    const session = createClient(FANFARE_URL, stdout);
    expect(await session('me.get', {})).toMatchObject({ name: 'viewer', role: 'viewer' });
    expect(await tenant.api('audit.list', { limit: 2 })).toMatchObject([
      { operation: 'sessions.password' },
      { operation: 'me.setPassword', detail: {} },
    ]);
    expect(
      JSON.stringify([
        await fanfare.query('select * from members'),
        await tenant.api('audit.list', {}),
        fanfare.serve.output,
      ]),
    ).not.toContain(PASSWORD);

    await expect(viewer.api('me.setPassword', { password: `${PASSWORD}!` })).rejects.toThrow('current password');
    await viewer.api('me.setPassword', { password: `${PASSWORD}!`, current: PASSWORD });
    await expect(session('me.get', {})).rejects.toMatchObject({ code: 'unauthenticated' });
    const next = createClient(
      FANFARE_URL,
      (await anyone('sessions.password', { tenant: tenant.name, member: 'viewer', password: `${PASSWORD}!` })).token,
    );
    await next('me.signOut', {});
    await expect(next('me.get', {})).rejects.toMatchObject({ code: 'unauthenticated' });
  });

  test('after ten failures, also at once, even the right password must wait; other members need not', async () => {
    const tenant = await fanfare.tenant();
    for (const member of [tenant, await tenant.member('viewer')])
      await member.api('me.setPassword', { password: PASSWORD });
    const attempt = (member, password) =>
      anyone('sessions.password', { tenant: tenant.name, member, password }).then(
        () => 'in',
        ({ code }) => code,
      );
    expect([await attempt('viewer', PASSWORD), await attempt('nobody', PASSWORD)]).toEqual(['in', 'unauthenticated']);
    const guesses = await Promise.all(phones(14).map((guess) => attempt('viewer', guess)));
    expect(guesses.sort()).toEqual([...Array(4).fill('too-many'), ...Array(10).fill('unauthenticated')]);
    expect([await attempt('viewer', PASSWORD), await attempt('operator', PASSWORD)]).toEqual(['too-many', 'in']);
  });
});

describe.concurrent('OIDC', () => {
  const server = createServer();
  let redirectUri = '';
  beforeAll(async () => {
    redirectUri = `http://127.0.0.1:${await getPort()}/`;
    // An account is named "id,address", with a third part if the address is not verified.
    const provider = new Provider(issuer, {
      clients: [{ client_id: 'fanfare', client_secret: 'hunter2', redirect_uris: [redirectUri] }],
      claims: { email: ['email', 'email_verified'] },
      findAccount: (_context, accountId) => {
        const [, email, unverified] = accountId.split(',');
        return { accountId, claims: () => ({ sub: accountId, email, email_verified: !unverified }) };
      },
    });
    server.on('request', provider.callback());
    await once(server.listen(new URL(issuer).port, '127.0.0.1'), 'listening');
  });
  afterAll(() => void server.close().closeAllConnections());

  /** Goes through the issuer's own forms as a browser would, and gives the URL that it is sent back to. */
  async function browse(start, login) {
    const cookies = new Map();
    let [url, body] = [start];
    while (url.startsWith(issuer)) {
      const headers = { cookie: [...cookies.values()].join('; ') };
      const response = await fetch(url, { method: body ? 'POST' : 'GET', body, headers, redirect: 'manual' });
      for (const cookie of response.headers.getSetCookie()) cookies.set(cookie.split('=')[0], cookie.split(';')[0]);
      const location = response.headers.get('location');
      const prompt = location ? undefined : /name="prompt" value="(\w+)"/.exec(await response.text())[1];
      [url, body] = [
        new URL(location ?? url, url).href,
        prompt && new URLSearchParams({ prompt, login, password: 'x' }),
      ];
    }
    return url;
  }

  async function begin(tenant, login) {
    const { url, ticket } = await anyone('sessions.beginOidc', { tenant: tenant.name, redirectUri });
    return { ticket, returnedTo: await browse(url, login) };
  }

  test('the CLI signs a member in through the browser', async () => {
    const tenant = await fanfare.tenant();
    await tenant.api('members.add', { name: 'ann', role: 'editor', email: 'Ann@example.com' });
    const running = tenant.cli(['me', 'sign-in', '--tenant', tenant.name, '--port', new URL(redirectUri).port]);
    const [line] = await once(running.stderr, 'data');
    await fetch(await browse(/http\S+/.exec(line)[0], '1,ann@example.com'));
    expect(await createClient(FANFARE_URL, (await running).stdout)('me.get', {})).toMatchObject({
      name: 'ann',
      role: 'editor',
    });
  });

  test("an unverified address, another's code, a replay, another tenant and a later owner of the address get nothing", async () => {
    const [tenant, other] = [await fanfare.tenant(), await fanfare.tenant()];
    await tenant.api('members.add', { name: 'ann', role: 'editor', email: 'ann@example.com' });
    const finish = (attempt) =>
      anyone('sessions.finishOidc', attempt).then(
        ({ member }) => member,
        ({ code }) => code,
      );
    const [unverified, first, second, elsewhere, successor] = await Promise.all([
      begin(tenant, '9,ann@example.com,unverified'),
      begin(tenant, '1,ann@example.com'),
      begin(tenant, '1,ann@example.com'),
      begin(other, '1,ann@example.com'),
      begin(tenant, '2,ann@example.com'),
    ]);
    const results = [];
    for (const attempt of [unverified, { ...first, ticket: second.ticket }, first, first, elsewhere, successor, second])
      results.push(await finish(attempt));
    expect(results).toEqual([
      'unauthenticated',
      'unauthenticated',
      'ann',
      'unauthenticated',
      'unauthenticated',
      'unauthenticated',
      'ann',
    ]);
  });
});
