// A tenant's own audience service: the request, the callback, and fetching the files that it names.
import { and, desc, eq, sql } from 'drizzle-orm';
import { z } from 'zod';
import type { Platform } from '../../infra/platform.ts';
import { files, versions } from '../../schema/db/configuration.ts';
import { type Answer, plans, tasks } from '../../schema/db/tasks.ts';
import { text } from '../../schema/operations/operation.ts';
import { check, Refusal } from '../../schema/operations/refusal.ts';
import { url } from '../../schema/operations/specs/fields.ts';
import { readJson } from '../access/bodies.ts';
import { postSigned } from '../access/signed-requests.ts';
import { sealedUrl } from '../messages/sealed-urls.ts';
import { taskRefs } from '../tasks/refs.ts';
import { advanceAll, lockTasksOfPlan, phaseOf, planOf } from '../tasks/transitions.ts';
import { readCsv, watched } from './csv.ts';
import { storeTable } from './files.ts';
import type { Audience, Selection } from './selection.ts';

export const CALLBACK_PATH = '/a';
const TOKEN_START = 'audience ';
const ANSWER_WITHIN_MS = 5000;

const callback = z.union(
  [z.object({ files: z.array(url).max(1000), encoding: text(40).default('utf-8') }), z.object({ error: text(2000) })],
  'must be {"files": [urls]} or {"error": text}',
);

export async function askService(
  platform: Platform,
  { id, tenantId, occurrence, sendAt, audienceDueAt }: typeof plans.$inferSelect,
  { url, selection }: NonNullable<Audience['service']>,
  needs: { rule: string; channels: string[]; placeholders: string[] },
): Promise<void> {
  const callbackUrl = sealedUrl(platform, CALLBACK_PATH, TOKEN_START + id);
  const request = { plan: id, occurrence, sendAt, answerBy: audienceDueAt, selection, ...needs, callbackUrl };
  const { body } = await postSigned(platform, tenantId, { url, timeoutMs: ANSWER_WITHIN_MS }, request);
  await body.dump();
  await platform.db.update(plans).set({ audienceAskedAt: new Date() }).where(eq(plans.id, id));
}

/** Only the first answer counts, and only while the plan waits for one. Returns whether this was it. */
export async function takeCallback(
  platform: Platform,
  token: string,
  { body, csvEncoding }: { body: AsyncIterable<Uint8Array>; csvEncoding?: string },
): Promise<boolean> {
  const { db, links, temporal } = platform;
  const opened = links.open(token);
  if (!opened?.startsWith(TOKEN_START)) throw new Refusal('not-found', 'This is not a callback URL.');
  const planId = opened.slice(TOKEN_START.length);
  const awaits = async (tx: Platform['db']): Promise<boolean> =>
    (await lockTasksOfPlan(tx, planId)).some((task) => phaseOf(task) === 'awaiting-audience') &&
    !(await planOf(tx, { planId })).answer;
  if (!(await db.transaction(awaits))) return false;

  const { tenantId } = await planOf(db, { planId });
  const given = csvEncoding
    ? { fileIds: [(await storeTable(platform, tenantId, await readCsv(body, csvEncoding))).id] }
    : check(callback, await readJson(body, 8));
  const taken = await db.transaction(async (tx) => {
    if (!(await awaits(tx))) return false;
    if ('error' in given) {
      return advanceAll(tx, planId, 'awaiting-audience', 'failed', `the audience service failed: ${given.error}`);
    }
    const answer: Answer = 'files' in given ? { urls: given.files, encoding: given.encoding } : given;
    await tx.update(plans).set({ answer }).where(eq(plans.id, planId));
    return true;
  });
  const [ref] = await taskRefs(db, eq(tasks.planId, planId));
  if (taken && ref) await temporal.wake('audience', ref);
  return taken;
}

/** Returns the ids of the answer's files. A Refusal means that trying again won't help. */
export async function fetchAnswer(
  platform: Platform,
  { id, tenantId, audienceDueAt }: typeof plans.$inferSelect,
  answer: Answer,
  beat: () => void,
): Promise<string[]> {
  if ('fileIds' in answer) return answer.fileIds;
  const fileIds: string[] = [];
  for (const [index, url] of answer.urls.entries()) {
    try {
      const { statusCode, body } = await platform.outside.get(url, Math.max(1, Number(audienceDueAt) - Date.now()));
      try {
        const final = statusCode < 500 && statusCode !== 408 && statusCode !== 429;
        if (statusCode !== 200)
          throw final ? new Refusal('invalid', `it answered ${statusCode}`) : new Error(`it answered ${statusCode}`);
        fileIds.push((await storeTable(platform, tenantId, watched(await readCsv(body, answer.encoding), beat))).id);
      } finally {
        body.on('error', () => {}).destroy();
      }
    } catch (error) {
      // By its number, since a URL may hold a signature.
      const message = `file ${index + 1} of the audience service: ${(error as Error).message}`;
      throw error instanceof Refusal ? new Refusal(error.code, message) : new Error(message);
    }
  }
  await platform.db.update(plans).set({ answer: { fileIds } }).where(eq(plans.id, id));
  return fileIds;
}

/** Asking the service would be an effect, so a preview or a simulation takes the rows that it last gave. */
export async function withLastAnswer(selection: Selection, audience: Audience, before?: Date): Promise<Selection> {
  if (!audience.service) return selection;
  const [last] = await selection.platform.db
    .select({ id: files.id })
    .from(plans)
    .innerJoin(versions, eq(versions.id, plans.versionId))
    .innerJoin(files, and(eq(files.tenantId, plans.tenantId), eq(files.id, plans.fileId)))
    .where(
      and(
        eq(plans.tenantId, selection.tenantId),
        sql`${versions.spec} ->> 'audience' = ${audience.name}`,
        sql`${plans.answer} is not null`,
        before && sql`${files.createdAt} < ${before}`,
      ),
    )
    .orderBy(desc(plans.sendAt))
    .limit(1);
  if (last) return { ...selection, answer: [last.id] };
  throw new Refusal('conflict', `The audience ${audience.name} comes from a service, which has given no rows yet.`);
}
