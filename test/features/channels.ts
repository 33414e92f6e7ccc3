import { outcomes } from '../support/fanfare.ts';
import { startGateway, startRelay } from '../support/vendors.ts';
import { fanfare } from './shared.ts';

/** A tenant that can send SMS and email, each in one call. */
export async function setUp(answer) {
  const [tenant, gateway, relay] = [await fanfare.tenant(), await startGateway(answer), await startRelay()];
  let count = 0;
  const through = (provider) => async (csv, options) => {
    const task = await tenant.deliver({ rule: `r${count++}`, csv, provider, ...options });
    return outcomes(await tenant.rows(task.id));
  };
  return { tenant, gateway, relay, sms: through({ url: gateway.url }), email: through({ url: relay.url }) };
}

export const receipt = { scene: 'receipt', also: { scenes: [{ name: 'receipt', transactional: true }] } };
