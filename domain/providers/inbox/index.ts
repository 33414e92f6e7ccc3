import { z } from 'zod';
import { toMilliseconds } from '../../../schema/duration.ts';
import { join } from '../../templates/liquid.ts';
import { subjectOf } from '../../templates/template.ts';
import type { ProviderType } from '../provider.ts';

const STORE = `
  insert into inbox_messages (id, tenant_id, contact_id, subject, text, expires_at)
  select * from unnest($1::uuid[], $2::uuid[], $3::text[], $4::text[], $5::text[], $6::timestamptz[])
  on conflict do nothing`;

/** Fanfare is its own vendor here: sending is storing. */
export const inbox: ProviderType<Record<string, never>> = {
  channels: ['inbox'],
  settings: z.strictObject({}),
  maxBatchSize: 1000,
  defaultBatchSize: 500,
  canDeduplicate: 'always',
  confirms: false,
  secrets: () => [],
  connect: (_spec, _settings, { spare }) => ({
    async send(messages) {
      const storable = (text?: string): string | undefined => text?.replaceAll('\0', '');
      await spare.pool.query(STORE, [
        messages.map(({ id }) => id),
        messages.map(({ tenantId }) => tenantId),
        messages.map(({ to }) => to),
        messages.map(({ content }) => storable(subjectOf(content))),
        messages.map(({ content }) => storable(join(content.text))),
        messages.map(({ keepFor = '30d' }) => new Date(Date.now() + toMilliseconds(keepFor)).toISOString()),
      ]);
      return messages.map(() => ({ kind: 'sent' }));
    },
    close: async () => {},
  }),
};
