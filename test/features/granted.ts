import { asMember } from '../support/fanfare.ts';
import { until } from '../support/processes.ts';
import { startGateway } from '../support/vendors.ts';
import { fanfare } from './shared.ts';

/** A tenant as the operator makes one, with its admin. */
export async function grantedTenant(operator, suffix, grants) {
  const name = `${operator.name}-${suffix}`;
  await operator.configure({ tenants: [{ name, ...grants }] });
  return asMember(fanfare.env, name, (await operator.api('tenants.invite', { name, admin: 'admin' })).token);
}

export async function withProvider() {
  const [operator, gateway] = [await fanfare.tenant(), await startGateway()];
  const provider = `${operator.name}-sms`;
  await operator.configure({
    providers: [{ name: provider, channel: 'sms', type: 'http', url: gateway.url, price: 0.01 }],
  });
  return { operator, gateway, provider };
}

export async function approveAndClose(tenant, { approvals: [{ id, rule }] }) {
  await tenant.api('approvals.approve', { id });
  return tenant.closed(
    (await until('it has a task', async () => (await tenant.api('tasks.list', { rule }))[0], 60_000, 120)).id,
  );
}
