import { until } from './processes.ts';
import { startGateway } from './vendors.ts';

/** A tenant with the providers `sms`, `spare` (also SMS), `email` and `inbox`. Other fields go to the first. */
export async function startChannels(fanfare, { sms, spare, email, ...fields } = {}) {
  const tenant = await fanfare.tenant();
  const gateways = { sms: await startGateway(sms), spare: await startGateway(spare), email: await startGateway(email) };
  const named = (name) => `${tenant.name}-${name}`;
  const provider = (name, channel, more) => ({
    name: named(name),
    channel,
    type: 'http',
    url: gateways[name].url,
    ...more,
  });
  await tenant.configure({
    providers: [
      provider('sms', 'sms', fields),
      provider('spare', 'sms'),
      provider('email', 'email', { from: 'news@example.com' }),
      { name: named('inbox'), channel: 'inbox', type: 'inbox' },
    ],
  });
  function leg(channel, content, more) {
    const template =
      typeof content === 'string' ? { text: content, ...(channel === 'email' && { subject: 'Hi' }) } : content;
    return { channel, provider: named(channel), template, ...more };
  }

  /** Applies and approves a rule, and gives its tasks' ids by channel. */
  async function launch(csv, send, more = {}) {
    const audiences = [{ name: 'all', file: await tenant.upload(csv) }];
    await approveAll(
      tenant,
      await tenant.configure({ audiences, rules: [{ name: 'sale', audience: 'all', schedule: 'now', send, ...more }] }),
    );
    const tasks = await until(
      'it has tasks',
      () => tenant.api('tasks.list', {}).then((found) => found.length > 0 && found),
      60_000,
      150,
    );
    return Object.fromEntries(tasks.map(({ channel, market, id }) => [market ? `${channel} ${market}` : channel, id]));
  }
  return { tenant, ...gateways, named, leg, launch };
}

export async function approveAll(tenant, { approvals }) {
  for (const { id } of approvals) await tenant.api('approvals.approve', { id });
}

export function finalStatus(tenant, id) {
  const ended = () => tenant.api('messages.get', { id }).then((status) => status.outcome !== 'pending' && status);
  return until(`the message ${id} has its outcome`, ended, 60_000, 120);
}
