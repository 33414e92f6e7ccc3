import { Webhook } from 'standardwebhooks';
import { describe, expect, test } from 'vitest';
import { asMember, outcomes } from '../support/fanfare.ts';
import { until } from '../support/processes.ts';
import { firstTask, noticeTo, startTeam } from '../support/team.ts';
import { startService } from '../support/vendors.ts';
import { fanfare } from './shared.ts';

const approvers = (...names) => Object.fromEntries(names.map((name) => [name, 'approver']));
const policy = (name, fields) => ({ approvalPolicies: [{ name, ...fields }] });

describe.concurrent('approval policies', () => {
  test('steps run in order and groups side by side, and nothing is sent until the author confirms', async () => {
    const { tenant, gateway, options, ann, bob, lee, max, fay } = await startTeam(
      fanfare,
      approvers('ann', 'bob', 'lee', 'max', 'fay'),
    );
    const groups = [
      { name: 'finance', step: 2, approvers: ['fay'] },
      { name: 'marketing', approvers: ['ann', 'bob'] },
      { name: 'legal', approvers: ['lee', 'max', 'operator'], needs: 'all' },
    ];
    const [{ id }] = (await tenant.apply({ ...options, also: policy('rule', { groups, confirm: true }) })).approvals;
    const approve = (member, more) => member.api('approvals.approve', { id, ...more });
    await expect(approve(fay)).rejects.toThrow('Step 1 waits for ann, bob, lee, max');
    await expect(tenant.api('approvals.confirm', { id })).rejects.toThrow('not approved yet');
    // An edit to the policy doesn't reach what is under way.
    await tenant.configure(policy('rule', {}));

    await Promise.all([approve(lee, { comment: 'fine' }), approve(ann)]);
    await expect(approve(bob)).rejects.toThrow('Step 1 waits for max');
    await expect(approve(lee)).rejects.toThrow('not your turn');
    expect(await fay.api('notices.list', {})).toEqual([]);
    expect(await approve(max)).toMatchObject({ state: 'pending', waitingFor: ['fay'] });
    await noticeTo(fay, 'the rule sale, version 1 waits for your approval');
    expect(await fay.api('approvals.list', { waitingFor: 'fay' })).toMatchObject([{ id }]);
    await expect(approve(fay, { step: 1 })).rejects.toThrow('Step 2 waits');
    expect((await fay.cli(['approvals', 'approve', id, '--step', '2'])).stdout).toContain(
      'waits for operator to confirm',
    );

    await noticeTo(tenant, 'waits for your confirmation');
    await expect(fay.api('approvals.confirm', { id })).rejects.toThrow('operator to confirm');
    expect(await tenant.api('tasks.list', {})).toEqual([]);
    await tenant.api('approvals.confirm', { id });
    await tenant.closed((await firstTask(tenant)).id);
    expect(gateway.received.length).toBe(2);
    const { history } = await ann.api('approvals.get', { id });
    expect(
      history
        .filter(({ actor }) => actor !== 'fanfare')
        .map(({ actor, action, detail }) => `${actor} ${action} ${detail}`)
        .sort(),
    ).toEqual([
      'ann approved step 1, for marketing',
      'fay approved step 2, for finance',
      'lee approved step 1, for legal: fine',
      'max approved step 1, for legal',
      'operator asked it is new',
      'operator confirmed null',
      'operator took-effect null',
    ]);
  });

  test('an approver is mailed the diff, the audience, the cost and a sample, and is reminded until the deadline', async () => {
    const { tenant, options, ann } = await startTeam(fanfare, approvers('ann'), 3);
    const priced = {
      ...options,
      provider: { ...options.provider, price: 0.05 },
      schedule: { cron: '0 9 1 1 *', timeZone: 'UTC' },
    };
    await ann.api('approvals.approve', { id: (await tenant.apply(priced)).approvals[0].id });
    const edit = {
      ...priced,
      template: { text: 'Hello {{ name }}' },
      also: policy('rule', { remindEvery: '2s', deadline: '12s' }),
    };
    const [{ id }] = (await tenant.apply(edit)).approvals;

    const mailpit = async (path) => (await fetch(`${fanfare.env.MAILPIT_URL}/api/v1/${path}`)).json();
    const { ID } = await until(
      'it is mailed',
      async () => (await mailpit(`search?query=to:ann@${tenant.name} subject:"version 2"`)).messages[0],
      60_000,
      200,
    );
    const mail = (await mailpit(`message/${ID}`)).Text;
    for (const part of [
      'Audience: 3 rows',
      'Cost: about 0.15',
      'Hello N0',
      '-text: Hi {{ name }}',
      '+text: Hello {{ name }}',
    ])
      expect(mail).toContain(part);
    expect((await noticeTo(ann, 'Reminder: the rule sale, version 2')).text).not.toContain('N0');

    await noticeTo(tenant, 'version 2 has expired');
    await expect(ann.api('approvals.approve', { id })).rejects.toThrow('expired');
    expect(await tenant.api('rules.get', { name: 'sale' })).toMatchObject({ version: 2, approvedVersion: 1 });
  });

  test('an outside system gets a signed request until it takes it, decides its step with its own token, and hears the end', async () => {
    const { tenant, options, ann, erp, eve } = await startTeam(fanfare, { ...approvers('ann', 'erp'), eve: 'editor' });
    const service = await startService(() => ({ status: service.requests.length === 1 ? 500 : 204 }));
    const groups = [
      { name: 'erp', approvers: ['erp'], webhook: service.url },
      { name: 'anybody', step: 2 },
    ];
    const [{ id }] = (await tenant.apply({ ...options, also: policy('rule', { groups }) })).approvals;
    const { raw, headers } = await until('it is asked again', () => service.requests[1]);
    expect(new Webhook((await tenant.api('secret.get', {})).secret).verify(raw, headers)).toMatchObject({
      type: 'approval.waiting',
      data: {
        id,
        step: 1,
        audienceRows: 2,
        samples: [{ text: 'Hi N0' }],
        diff: expect.stringContaining('+audience: sale'),
      },
    });

    const { token } = await erp.api('tokens.create', { name: 'erp', scopes: ['approvals'] });
    const outside = asMember(fanfare.env, tenant.name, token);
    expect((await outside.api('approvals.approve', { id, step: 1 })).waitingFor).toEqual(['ann']);
    await expect(outside.api('approvals.approve', { id })).rejects.toThrow('not your turn');
    await expect(eve.api('approvals.withdraw', { id })).rejects.toThrow('Only operator or an admin');
    await ann.api('approvals.reject', { id, reason: 'Wrong date' });
    expect((await until('it hears the end', () => service.requests[2])).json).toMatchObject({
      type: 'approval.decided',
      data: { state: 'rejected' },
    });
    expect((await noticeTo(tenant, 'was rejected')).text).toContain('By ann: Wrong date');
    expect((await tenant.apply(options)).approvals).toEqual([]);
  });

  test('the part of one who leaves goes to their successor, or else to the admins, who can pass it on', async () => {
    const { tenant, options, bob, cy, dee, ada } = await startTeam(fanfare, {
      ...approvers('ann', 'bob', 'cy', 'dee', 'eli', 'flo'),
      ada: 'admin',
    });
    await expect(tenant.configure(policy('rule', { groups: [{ name: 'all', approvers: ['an'] }] }))).rejects.toThrow(
      'an is not a member',
    );
    const also = policy('rule', { groups: [{ name: 'all', approvers: ['ann', 'eli', 'flo'], needs: 'all' }] });
    const [{ id }] = (await tenant.apply({ ...options, also })).approvals;
    const waiting = async () => (await tenant.api('approvals.get', { id })).waitingFor;
    await expect(ada.api('approvals.approve', { id })).rejects.toThrow('not your turn');

    expect((await tenant.cli(['members', 'remove', 'ann', '--successor', 'bob'])).exitCode).toBe(0);
    await tenant.api('members.remove', { name: 'eli' });
    await tenant.api('members.change', { name: 'flo', role: 'viewer' });
    expect(await waiting()).toEqual(['bob', 'ada']);
    await Promise.all([noticeTo(bob, 'waits for your'), noticeTo(ada, 'waits for your')]);
    // One admin doesn't make up for two people.
    await ada.api('approvals.approve', { id });
    await expect(ada.api('approvals.approve', { id })).rejects.toThrow('not your turn');
    await expect(ada.api('approvals.reassign', { id, from: 'flo', to: 'operator' })).rejects.toThrow('wrote part');
    await expect(ada.api('approvals.reassign', { id, from: 'flo', to: 'bob' })).rejects.toThrow('have bob already');
    await ada.api('approvals.reassign', { id, from: 'flo', to: 'cy' });
    await expect(dee.api('approvals.reject', { id, reason: 'no' })).rejects.toThrow('not among its approvers');
    await bob.api('approvals.approve', { id });
    expect((await cy.api('approvals.approve', { id })).state).toBe('approved');
  });

  test('templates and scenes with a policy are approved once, before the rules that use them, and again with a snippet', async () => {
    const { tenant, gateway, options, ann, lee } = await startTeam(fanfare, approvers('ann', 'lee'), 1);
    const groups = [{ name: 'legal', approvers: ['lee'] }];
    await tenant.configure({
      approvalPolicies: [
        { name: 'template', groups },
        { name: 'scene', groups },
      ],
    });
    const snippet = (text) => ({ snippets: [{ name: 'sign', text }] });
    const given = {
      ...options,
      scene: 'sale',
      template: { text: "Hi {{ name }} {% snippet 'sign' %}" },
      also: { scenes: [{ name: 'sale' }], ...snippet('old') },
    };
    const kinds = ({ approvals }) => approvals.map(({ kind }) => kind);
    const first = await tenant.apply(given);
    expect(kinds(first)).toEqual(['template', 'scene', 'rule']);
    const [template, scene, rule] = first.approvals.map(({ id }) => ({ id }));
    await expect(ann.api('approvals.approve', rule)).rejects.toThrow('approval of its template or scene');
    await expect(ann.api('approvals.approve', template)).rejects.toThrow('not your turn');
    expect(await lee.api('approvals.get', template)).toMatchObject({
      audienceRows: 1,
      samples: [{ text: 'Hi N0 old' }],
    });
    for (const part of [template, scene]) await lee.api('approvals.approve', part);
    await noticeTo(ann, 'the rule sale');
    await ann.api('approvals.approve', rule);
    await tenant.closed((await firstTask(tenant)).id);

    const edit = await tenant.configure(snippet('new'));
    expect(kinds(edit)).toEqual(['template', 'rule']);
    expect((await lee.api('approvals.get', { id: edit.approvals[0].id })).diff).toMatch(
      /^--- snippets\/sign@1\n.*-text: old\n\+text: new\n$/s,
    );
    await lee.api('approvals.reject', { id: edit.approvals[0].id, reason: 'No' });
    expect(await ann.api('approvals.get', { id: edit.approvals[1].id })).toMatchObject({
      state: 'rejected',
      reason: 'the template sale, version 1 was rejected: No',
    });
    await tenant.closed((await tenant.api('rules.run', { name: 'sale' }))[0].id);
    expect(gateway.received.map(({ text }) => text)).toEqual(['Hi N0 old', 'Hi N0 old']);

    const draft = { name: 'sale', channel: 'sms', text: 'Later', draft: true };
    const alone = await tenant.configure({
      templates: [draft, { name: 'other', channel: 'sms', text: 'Yo {{ name }}' }],
    });
    expect(alone.approvals).toMatchObject([{ kind: 'template', name: 'other' }]);
    expect((await lee.api('approvals.get', { id: alone.approvals[0].id })).samples).toMatchObject([
      { text: 'Yo [name]' },
    ]);

    const send = [{ channel: 'sms', template: { text: 'Unseen' }, provider: `${tenant.name}-sms` }];
    const inline = await tenant.configure({
      rules: [{ name: 'inline', audience: 'sale', scene: 'sale', schedule: 'now', send }],
    });
    expect(kinds(inline)).toEqual(['rule']);
    await expect(ann.api('approvals.approve', { id: inline.approvals[0].id })).rejects.toThrow('Step 1 waits for lee');
  });

  test('under a policy, a cap is loosened or deleted only once that is approved, and a withdrawal can be asked anew', async () => {
    const { tenant, options, ann } = await startTeam(fanfare, approvers('ann'), 1);
    const cap = (max) => ({ caps: [{ name: 'few', max, per: 'week' }] });
    expect((await tenant.configure(cap(1))).approvals).toEqual([]);
    await ann.api('approvals.approve', {
      id: (await tenant.apply({ ...options, also: policy('cap', {}) })).approvals[0].id,
    });
    await tenant.closed((await firstTask(tenant)).id);
    const run = async () =>
      outcomes(await tenant.rows((await tenant.closed((await tenant.api('rules.run', { name: 'sale' }))[0].id)).id));

    const [withdrawn] = (await tenant.configure(cap(2))).approvals;
    expect(await tenant.configure(cap(2))).toEqual({ changes: [], approvals: [] });
    await tenant.api('approvals.withdraw', { id: withdrawn.id });
    const [{ id }] = (await tenant.configure(cap(2))).approvals;
    expect(await run()).toEqual(['skipped frequency-cap']);
    await ann.api('approvals.approve', { id });
    expect(await run()).toEqual(['sent']);

    const remove = async () => ({ id: (await tenant.api('caps.delete', { name: 'few' })).approvals[0].id });
    await ann.api('approvals.reject', { ...(await remove()), reason: 'Keep it' });
    expect(await tenant.api('caps.list', {})).toMatchObject([{ approvedVersion: 2 }]);
    const deletion = await remove();
    expect(await run()).toEqual(['skipped frequency-cap']);
    await ann.api('approvals.approve', deletion);
    expect(await run()).toEqual(['sent']);
  });
});
