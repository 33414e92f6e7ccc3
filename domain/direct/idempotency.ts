import { hash } from 'node:crypto';
import type { Pool, PoolClient } from 'pg';
import type { Accepted } from '../../schema/operations/direct.ts';
import { Refusal } from '../../schema/operations/refusal.ts';
import { isRecord } from '../access/bodies.ts';
import type { Request } from './recipients.ts';

const FIND = 'select key, body_hash, answer from idempotency_keys where tenant_id = $1 and key = any($2)';
// In a fixed order, so that two processes can't deadlock.
const KEEP = `
  insert into idempotency_keys (tenant_id, key, body_hash, answer)
  select $1, * from unnest($2::text[], $3::text[], $4::text[]) given(key) order by key`;

/** The order of an object's keys makes no other body. */
function hashOf({ traceparent: _, ...request }: Request): string {
  const sorted = (_key: string, value: unknown): unknown =>
    isRecord(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
  return hash('sha256', JSON.stringify(request, sorted), 'base64url');
}

/** For each request, what an earlier one with its key was answered. */
export async function earlierAnswers(
  pool: Pool,
  tenantId: string,
  requests: Request[],
): Promise<(Accepted | Refusal | undefined)[]> {
  const keys = requests.flatMap(({ idempotencyKey }) => idempotencyKey ?? []);
  if (keys.length === 0) return [];
  const { rows } = await pool.query<{ key: string; body_hash: string; answer: string }>(FIND, [tenantId, keys]);
  const byKey = new Map<string | undefined, (typeof rows)[number]>(rows.map((row) => [row.key, row]));
  return requests.map((request) => {
    const earlier = byKey.get(request.idempotencyKey);
    if (!earlier) return undefined;
    if (earlier.body_hash === hashOf(request)) return JSON.parse(earlier.answer);
    return new Refusal('key-reused', 'This Idempotency-Key was used with another body.');
  });
}

/** Fails if another process has just taken one of the keys. */
export async function keepAnswers(tx: PoolClient, tenantId: string, answered: [Request, Accepted][]): Promise<void> {
  const keyed = answered.filter(([{ idempotencyKey }]) => idempotencyKey);
  if (keyed.length === 0) return;
  const columns = [
    keyed.map(([request]) => request.idempotencyKey),
    keyed.map(([request]) => hashOf(request)),
    keyed.map(([, answer]) => JSON.stringify(answer)),
  ];
  await tx.query({ name: 'keep-answers', text: KEEP, values: [tenantId, ...columns] });
}
