import { and, eq, type SQL, sql } from 'drizzle-orm';
import { suppressions } from '../../schema/db/people.ts';
import type { Call } from '../access/call.ts';
import { toCsv } from '../audiences/csv-output.ts';

const PAGE_ROWS = 5000;
const KEY = sql`address, tenant_id, channel, reason, brand, topic`;

/** A query for each page, so that a slow reader holds no connection. */
export async function* exportSuppressions({ reports, member: { tenantId } }: Call): AsyncGenerator<Uint8Array> {
  yield toCsv([['channel', 'address', 'reason', 'brand', 'topic', 'created_at']]);
  for (let after: SQL | undefined; ; ) {
    const page = await reports
      .select()
      .from(suppressions)
      .where(and(eq(suppressions.tenantId, tenantId), after))
      .orderBy(KEY)
      .limit(PAGE_ROWS);
    const last = page.at(-1);
    if (!last) return;
    yield toCsv(
      page.map(({ channel, address, reason, brand, topic, createdAt }) => [
        channel,
        address,
        reason,
        brand,
        topic,
        createdAt.toISOString(),
      ]),
    );
    after = sql`(${KEY}) > (${last.address}, ${tenantId}, ${last.channel}, ${last.reason}, ${last.brand}, ${last.topic})`;
  }
}
