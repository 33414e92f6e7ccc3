import { describe, expect, test } from 'vitest';
import { createClient } from '../../schema/operations/client.ts';
import { outcomes, phone } from '../support/fanfare.ts';
import { until } from '../support/processes.ts';
import { approveAndClose, grantedTenant, withProvider } from './granted.ts';
import { fanfare } from './shared.ts';

const { FANFARE_URL } = fanfare.env;
const PASSWORD = 'correct horse battery';

describe.concurrent('tenants', () => {
  test('the operator grants providers, senders, channels, markets, brands and tags, and nothing else can be used', async () => {
    const { operator, gateway, provider } = await withProvider();
    const grants = {
      providers: [provider],
      senders: [{ name: 'shop', channel: 'sms', from: 'Shop' }],
      channels: ['sms'],
      markets: ['NL'],
      brands: ['Main'],
      tags: ['vip'],
    };
    const tenant = await grantedTenant(operator, 'outlet', grants);
    const regrant = (change) => operator.configure({ tenants: [{ name: tenant.name, ...grants, ...change }] });
    expect((await regrant()).changes).toEqual([]);
    expect(await operator.api('tenants.get', { name: tenant.name })).toMatchObject({ ...grants, version: 1 });

    await expect(tenant.configure({ markets: [{ name: 'DE' }] })).rejects.toThrow('the market DE is not granted');
    await expect(tenant.api('audiences.preview', { segment: { not: { tag: 'staff' } } })).rejects.toThrow(
      'the tag staff is not granted',
    );
    await expect(regrant({ senders: [{ ...grants.senders[0], brand: 'Other' }] })).rejects.toThrow(
      'the brand Other is not granted',
    );
    const rows = ['nl,main', ',', 'DE,Main', 'NL,Other'].map((row, at) => `${phone(at)},${row}`);
    const rule = (through) => ({
      audiences: [{ name: 'all', file }],
      rules: [
        {
          name: 'sale',
          audience: 'all',
          schedule: 'now',
          send: [{ channel: 'sms', template: { text: 'Hi' }, provider: through, sender: 'shop' }],
        },
      ],
    });
    const file = await tenant.upload(`phone,market,brand\n${rows.join('\n')}`);
    await expect(tenant.configure(rule((await withProvider()).provider))).rejects.toThrow('it needs the provider');
    const task = await approveAndClose(tenant, await tenant.configure(rule(provider)));
    expect(outcomes(await tenant.rows(task.id))).toEqual([
      'sent',
      'sent',
      'skipped not-granted',
      'skipped not-granted',
    ]);
    expect(gateway.received.map(({ from }) => from)).toEqual(['Shop', 'Shop']);

    await expect(regrant({ providers: [] })).rejects.toThrow('its rule sale still uses');
    await regrant({ senders: [{ ...grants.senders[0], from: 'Store' }] });
    expect(await tenant.api('approvals.list', {})).toMatchObject([{ rule: 'sale', version: 2 }]);
    await regrant({ senders: [{ ...grants.senders[0], from: 'Store' }], channels: [] });
    const again = await tenant.closed((await tenant.api('rules.run', { name: 'sale' }))[0].id);
    expect(again.reasons).toEqual([{ outcome: 'skipped', reason: 'not-granted', count: 4 }]);
    expect(await tenant.api('audit.list', { offset: 1, limit: 1 })).toMatchObject([
      { actor: 'the platform operator', detail: { channels: [] } },
    ]);
  });
});

describe.concurrent('tokens and members', () => {
  test('a token can be narrowed, can expire and be revoked, and never gains rights', async () => {
    const admin = await fanfare.tenant();
    const editor = await admin.member('editor');
    const make = async (owner, fields) => {
      const made = await owner.api('tokens.create', { name: 'job', ...fields });
      return { ...made, api: createClient(FANFARE_URL, made.token) };
    };
    await expect(make(editor, { role: 'admin' })).rejects.toMatchObject({ code: 'forbidden' });
    await expect(make(editor, { scopes: ['contact'] })).rejects.toThrow('is not the id of an operation');

    const scoped = await make(editor, { scopes: ['contacts', 'tokens', 'tasks.list'] });
    await scoped.api('contacts.upsert', { contacts: [{ id: 'a' }] });
    await scoped.api('tasks.list', {});
    const narrowed = await make(admin, { role: 'admin' });
    const refused = [
      scoped.api('rules.list', {}),
      scoped.api('tokens.create', { name: 'more' }),
      narrowed.api('holds.list', {}),
      narrowed.api('members.reset', { name: 'operator' }),
      narrowed.api('me.setPassword', { password: PASSWORD }),
    ];
    expect((await Promise.allSettled(refused)).map(({ reason }) => reason?.code)).toEqual(Array(5).fill('forbidden'));

    await admin.api('members.change', { name: 'editor', role: 'viewer' });
    expect(await scoped.api('me.get', {})).toMatchObject({ tenant: admin.name, name: 'editor', role: 'viewer' });
    expect((await editor.api('tokens.list', {})).map(({ name }) => name)).toEqual(['job', 'first']);
    await expect(editor.api('tokens.revoke', { id: narrowed.id })).rejects.toMatchObject({ code: 'not-found' });
    await admin.cli(['tokens', 'revoke', scoped.id]);
    await expect(scoped.api('tasks.list', {})).rejects.toMatchObject({ code: 'unauthenticated' });
    const brief = await make(editor, { expiresIn: '1ms' });
    await until('it has expired', () =>
      brief.api('me.get', {}).then(
        () => false,
        ({ code }) => code === 'unauthenticated',
      ),
    );
  });

  test("an admin can reset a member, but can't become the operator or leave the tenant without an admin", async () => {
    const operator = await fanfare.tenant();
    const [admin, editor] = [await operator.member('admin'), await operator.member('editor')];
    const { token } = await admin.api('members.reset', { name: 'editor' });
    await expect(editor.api('me.get', {})).rejects.toMatchObject({ code: 'unauthenticated' });
    expect(await createClient(FANFARE_URL, token)('me.get', {})).toMatchObject({ name: 'editor' });

    const [{ id }] = await operator.api('tokens.list', { offset: 2 });
    const attempts = [
      admin.api('members.reset', { name: 'operator' }),
      admin.api('members.change', { name: 'operator', email: 'a@example.com' }),
      admin.api('tokens.revoke', { id }),
    ];
    expect((await Promise.allSettled(attempts)).map(({ reason }) => reason?.code)).toEqual(Array(3).fill('forbidden'));
    const alone = await grantedTenant(operator, 'alone', {});
    await expect(alone.api('members.change', { name: 'admin', role: 'viewer' })).rejects.toThrow('last admin');
  });
});
