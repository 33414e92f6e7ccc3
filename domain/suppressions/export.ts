import { readCursor } from '../../infra/clients/postgres.ts';
import type { Call } from '../access/call.ts';
import { toCsv } from '../audiences/csv-output.ts';

const QUERY = `
  select channel, address, reason, brand, topic, to_char(created_at at time zone 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS"Z"')
  from suppressions where tenant_id = $1`;

export async function* exportSuppressions({ cursors, member }: Call): AsyncGenerator<Uint8Array> {
  yield toCsv([['channel', 'address', 'reason', 'brand', 'topic', 'created_at']]);
  for await (const rows of readCursor(cursors, { sql: QUERY, params: [member.tenantId] })) yield toCsv(rows);
}
