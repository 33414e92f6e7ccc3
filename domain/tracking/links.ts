// A tracked link leads only where Fanfare stored or sealed that it should.
import { eq, sql } from 'drizzle-orm';
import { LRUCache } from 'lru-cache';
import type { Platform } from '../../infra/platform.ts';
import { links } from '../../schema/db/receipts.ts';
import type { Job } from '../chain/job.ts';
import { messageId } from '../messages/ids.ts';
import { openToken } from './tokens.ts';

export const CLICK_PATH = '/c';
export const OPEN_PATH = '/o';
const SEALED = 'link ';

/** The line is 0 for a link that all messages of the task share. */
export type Stored = [line: number, url: string];

const ofJob = new WeakMap<Job, Map<string, number>>();

/** Returns a function that gives the id of each of them. */
export async function storeLinks({ db }: Platform, job: Job, wanted: Stored[]): Promise<(link: Stored) => number> {
  const shared = ofJob.get(job) ?? new Map<string, number>();
  ofJob.set(job, shared);
  const personal = new Map<string, number>();
  const lacking = wanted.filter(([line, url]) => line > 0 || !shared.has(url));
  if (lacking.length > 0) {
    const { rows } = await db.execute<{ id: string; line: number; url: string }>(sql`
      insert into links (tenant_id, task_id, message_prefix, line, url)
      select distinct ${job.tenantId}::uuid, ${job.taskId}::uuid, ${job.messageIdPrefix}, line, url
      from unnest(${sql.param(lacking.map(([line]) => line))}::int[], ${sql.param(lacking.map(([, url]) => url))}::text[]) given(line, url)
      order by line, url
      on conflict (task_id, line, md5(url)) do update set line = links.line returning id, line, url`);
    for (const { id, line, url } of rows)
      (line > 0 ? personal : shared).set(line > 0 ? `${line} ${url}` : url, Number(id));
  }
  return ([line, url]) => (line > 0 ? personal.get(`${line} ${url}`) : shared.get(url)) as number;
}

/** For a personal link that needn't be short, and so needn't be stored. */
export function sealLink({ links }: Platform, url: string): string {
  return links.seal(SEALED + url);
}

const known = new LRUCache<number, typeof links.$inferSelect>({ max: 10_000, ttl: 600_000 });

export async function followLink(
  platform: Platform,
  token: string,
  sealed?: string,
): Promise<{ id: string; url: string } | undefined> {
  const { linkId, line = 0 } = openToken(platform.links, token) ?? {};
  if (!linkId) return undefined;
  const [link] = known.has(linkId)
    ? [known.get(linkId)]
    : await platform.db.select().from(links).where(eq(links.id, linkId));
  if (!link) return undefined;
  if (link.line === 0) known.set(linkId, link);
  const opened = sealed && platform.links.open(sealed);
  return {
    id: messageId(link.messagePrefix, line),
    url: link.url || (opened?.startsWith(SEALED) ? opened.slice(SEALED.length) : ''),
  };
}
