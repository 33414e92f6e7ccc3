// Requests to a tenant's own services are signed as Standard Webhooks describes.
import { createHmac, randomUUID } from 'node:crypto';
import type { Answer } from '../../infra/clients/outside.ts';
import type { Platform } from '../../infra/platform.ts';

function secretsOf({ links }: Platform, tenantId: string): Buffer[] {
  return links.derive(`requests of ${tenantId}`);
}

export function signingSecret(platform: Platform, tenantId: string): string {
  return `whsec_${secretsOf(platform, tenantId)[0]?.toString('base64')}`;
}

/** Signs with every key, so that a tenant's secret works until its key is removed. Throws unless the answer is 2xx. */
export async function postSigned(
  platform: Platform,
  tenantId: string,
  { url, timeoutMs }: { url: string; timeoutMs: number },
  content: object,
): Promise<Answer> {
  const [id, timestamp, body] = [randomUUID(), String(Math.floor(Date.now() / 1000)), JSON.stringify(content)];
  const signatures = secretsOf(platform, tenantId).map(
    (secret) => `v1,${createHmac('sha256', secret).update(`${id}.${timestamp}.`).update(body).digest('base64')}`,
  );
  const headers = {
    'content-type': 'application/json',
    'webhook-id': id,
    'webhook-timestamp': timestamp,
    'webhook-signature': signatures.join(' '),
  };
  const answer = await platform.outside.post(url, { headers, body, timeoutMs });
  if (answer.statusCode < 300) return answer;
  await answer.body.dump();
  throw new Error(`it answered ${answer.statusCode}`);
}
