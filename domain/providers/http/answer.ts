import type { Failure, Outgoing, SendResult } from '../provider.ts';
import type { Answer } from './post.ts';

const ACCEPTED: SendResult = { kind: 'sent' };

interface Entry {
  id?: unknown;
  status?: unknown;
  providerId?: unknown;
  reason?: unknown;
}

export function readAnswer(answer: Answer, messages: Outgoing[]): SendResult[] {
  if (answer.status < 200 || answer.status >= 300) return Array(messages.length).fill(sortStatus(answer));
  const results = parseResults(answer.body);
  if (!results) return Array(messages.length).fill(ACCEPTED);

  const entries = new Map(results.map((entry) => [entry?.id, entry]));
  return messages.map(({ id }) => {
    const { status, providerId, reason } = entries.get(id) ?? {};
    if (status === 'accepted') return providerId ? { kind: 'sent', providerId: String(providerId) } : ACCEPTED;
    if (status === 'rejected') return { kind: 'final', detail: String(reason ?? 'no reason was given') };
    return { kind: 'doubt', detail: "the gateway's results neither accept nor reject it" };
  });
}

function parseResults(body: string): (Entry | null)[] | undefined {
  if (!body.includes('"results"')) return undefined;
  try {
    const { results } = JSON.parse(body);
    return Array.isArray(results) ? results : undefined;
  } catch {
    // Results that can't be read say nothing of any message.
    return [];
  }
}

function sortStatus({ status, retryAfter, body }: Answer): Failure {
  const detail = `HTTP ${status} ${body.slice(0, 4000)}`.trim();
  const waitMs = readRetryAfter(retryAfter);
  if (status === 429 || (status === 503 && waitMs !== undefined)) return { kind: 'throttle', detail, waitMs };
  if (status === 503) return { kind: 'retry', detail, outage: true };
  // Wrong credentials or a moved URL would fail every message alike.
  if ([301, 307, 308, 401].includes(status)) return { kind: 'account', detail };
  return { kind: status >= 400 && status < 500 ? 'final' : 'doubt', detail };
}

/** The header holds seconds or a date. */
function readRetryAfter(header = ''): number | undefined {
  const waitMs = /^\d+(\.\d+)?$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return Number.isNaN(waitMs) ? undefined : Math.max(0, waitMs);
}
