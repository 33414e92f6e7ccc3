// "View in browser". No message is stored: its link holds what is needed to render it again from its row.
import { and, eq } from 'drizzle-orm';
import type { Platform } from '../../infra/platform.ts';
import { batches } from '../../schema/db/ledger.ts';
import { readRows } from '../audiences/shards.ts';
import { loadJob } from '../chain/job.ts';
import { placeholdersOf } from '../chain/placeholders.ts';
import { unsubscribeUrl } from '../suppressions/links.ts';
import type { Content } from '../templates/template.ts';
import { messageId } from './ids.ts';
import { sealedUrl } from './sealed-urls.ts';

export const VIEW_PATH = '/v';
const TOKEN_START = 'view ';

export type View = [
  taskId: string,
  versionId: string,
  batchId: number,
  index: number,
  variant: number,
  language: string,
  /** The send date, and what a hook gave. */
  added: Record<string, string>,
];

export function viewUrl(platform: Platform, view: View, simulated = false): string {
  return sealedUrl(platform, VIEW_PATH, TOKEN_START + JSON.stringify(view), simulated);
}

/** Gives nothing for a link that is broken, or whose row was erased or deleted for its age. */
export async function renderView(platform: Platform, token: string): Promise<Content | undefined> {
  const opened = platform.links.open(token);
  if (!opened?.startsWith(TOKEN_START)) return undefined;
  const view: View = JSON.parse(opened.slice(TOKEN_START.length));
  const [taskId, versionId, batchId, index, variant, language, added] = view;
  const [batch] = await platform.reports
    .select()
    .from(batches)
    .where(and(eq(batches.id, batchId), eq(batches.taskId, taskId)));
  const [line = 0, address, values = []] = (batch && (await readRows(platform.store, batch))[index]) || [];
  if (!address) return undefined;

  const job = await loadJob(platform, taskId, versionId);
  const link = { ...job, messageId: messageId(job.messageIdPrefix, line), address, brand: job.brandOf(values) };
  const links = { unsubscribe_url: unsubscribeUrl(platform, link), view_url: viewUrl(platform, view) };
  return job.variants[variant]?.compiled.render(placeholdersOf(job, values, { ...added, ...links }), language);
}
