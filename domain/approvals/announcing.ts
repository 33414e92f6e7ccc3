// Tells those whose turn it is, and reminds them.

import { eq, sql } from 'drizzle-orm';
import { one } from '../../infra/clients/postgres.ts';
import { type Platform, rootCause } from '../../infra/platform.ts';
import { approvals } from '../../schema/db/approvals.ts';
import type { Review } from '../../schema/operations/approvals.ts';
import { postSigned } from '../access/signed-requests.ts';
import { isDirect } from '../direct/scenes.ts';
import { type Notice, tell } from '../notices/notices.ts';
import { SYSTEM } from '../tasks/transitions.ts';
import { approvedEstimate } from './plans.ts';
import {
  type Found,
  isBlocked,
  present,
  readCompany,
  record,
  selectApprovals,
  titleOf,
  waitingFor,
} from './records.ts';
import { reviewOf } from './reviews.ts';
import { openGroups } from './seats.ts';

const WEBHOOK_TIMEOUT_MS = 10_000;
const RETRY_MS = { min: 5000, max: 3_600_000, decidedFor: 86_400_000 };
const MAX_MAILED_LENGTH = 20_000;

/** Returns how long it has nothing more to do, or null if that is for ever. */
export async function announceApproval(platform: Platform, id: string): Promise<number | null> {
  const { db } = platform;
  const found = await one(selectApprovals(db, eq(approvals.id, id)));
  // It was decided since the workflow looked, and that comes first.
  if (found.state !== 'pending' && !found.closedAt) return 0;
  const hasApprover = found.groups.some(({ seats }) => seats.some(({ approvedBy }) => approvedBy));
  if (found.kind === 'rule' && !isDirect(found) && hasApprover) {
    // If this fails, its first large plan takes it.
    await approvedEstimate(platform, found).catch((err: unknown) =>
      platform.log.warn({ err, approval: id }, 'A rule could not be estimated'),
    );
  }

  const next = Math.min(...(await (found.state === 'pending' ? ask(platform, found) : tellDecision(platform, found))));
  const lookAt = Number.isFinite(next) ? new Date(next) : null;
  // A change that came meanwhile keeps its claim to a look.
  const unchanged = sql`case when look_at is not distinct from ${found.lookAt} then ${lookAt} else look_at end`;
  await db.update(approvals).set({ told: found.told, lookAt: unchanged }).where(eq(approvals.id, id));
  return lookAt && Math.max(0, next - Date.now());
}

/** This and the next note in `told` whom they reached, and return the times at which to look again. */
async function ask(platform: Platform, found: Found): Promise<number[]> {
  const { db } = platform;
  const { told, terms } = found;
  const company = await readCompany(db, found.tenantId, [found]);
  const open = openGroups(found.groups);
  const step = open[0]?.step;
  const keyOf = (reader: string): string => `${step ?? 'confirm'} ${reader}`;
  const dueAt = (reader: string): number => (told[keyOf(reader)] ?? Number.NEGATIVE_INFINITY) + terms.remindEveryMs;

  const waiting = waitingFor(found, company);
  const stuck = waiting.length === 0 && !isBlocked(found, company);
  // A tenant's only member knows what they have just applied.
  const readers =
    company.members.length === 1 && !found.planId
      ? []
      : stuck
        ? company.members.filter(({ role }) => role === 'admin')
        : waiting;
  const urls = isBlocked(found, company) ? [] : webhooksOf(found, open);
  const [dueReaders, dueUrls] = [
    readers.filter((one) => dueAt(one.id) <= Date.now()),
    urls.filter((url) => dueAt(url) <= Date.now()),
  ];

  const retries: number[] = [];
  const review =
    dueReaders.length + dueUrls.length > 0 && (await reviewOrSummary(platform, found, present(found, company)));
  for (const [isReminder, some] of review ? Map.groupBy(dueReaders, (one) => keyOf(one.id) in told) : []) {
    for (const reader of some) told[keyOf(reader.id)] = Date.now();
    await db.transaction(async (tx) => {
      await tell(tx, some, noticeOf(platform, found, review as Partial<Review>, isReminder));
      await record(tx, found, SYSTEM, isReminder ? 'reminded' : 'notified', some.map(({ name }) => name).join(', '));
      await tx.update(approvals).set({ told }).where(eq(approvals.id, found.id));
    });
  }
  for (const url of dueUrls) {
    const type = keyOf(url) in told ? 'approval.reminder' : 'approval.waiting';
    retries.push(...(await post(platform, found, keyOf(url), url, { type, data: { step, ...review } })));
  }
  const reminders = [...readers.map((one) => one.id), ...urls].map(dueAt).filter((at) => at > Date.now());
  return [found.expiresAt.getTime(), ...reminders, ...retries];
}

/** A webhook that was told of an approval hears how it ended. */
async function tellDecision(platform: Platform, found: Found): Promise<number[]> {
  const keys = Object.keys(found.told);
  const urls = webhooksOf(found, found.groups).filter(
    (url) => keys.some((key) => key.endsWith(` ${url}`)) && !keys.includes(`decided ${url}`),
  );
  const retries: number[] = [];
  for (const url of Date.now() - Number(found.decidedAt) < RETRY_MS.decidedFor ? urls : []) {
    const data = present(found, { members: [], pending: new Set() });
    retries.push(...(await post(platform, found, `decided ${url}`, url, { type: 'approval.decided', data })));
  }
  return retries;
}

function webhooksOf({ terms }: Found, groups: Found['groups']): string[] {
  return [...new Set([terms, ...groups].flatMap(({ webhook }) => webhook ?? []))];
}

/** Returns when to try again, if it failed. Each wait is as long as it has failed for. */
async function post(
  platform: Platform,
  found: Found,
  key: string,
  url: string,
  event: { type: string; data: object },
): Promise<number[]> {
  const { told, tenantId } = found;
  const about = `${event.type} to ${new URL(url).host}`;
  const failed = `failed ${key}`;
  try {
    const body = { type: event.type, timestamp: new Date().toISOString(), data: event.data };
    await (await postSigned(platform, tenantId, { url, timeoutMs: WEBHOOK_TIMEOUT_MS }, body)).body.dump();
  } catch (error) {
    if (!told[failed])
      await record(platform.db, found, SYSTEM, 'not-reached', `${about}: ${rootCause(error).message}; trying again`);
    told[failed] ??= Date.now();
    return [Date.now() + Math.min(RETRY_MS.max, Math.max(RETRY_MS.min, Date.now() - told[failed]))];
  }
  delete told[failed];
  told[key] = Date.now();
  await record(platform.db, found, SYSTEM, 'notified', about);
  return [Date.now() + found.terms.remindEveryMs].filter(() => found.state === 'pending');
}

/** An audience that can't be counted must not keep approvers from hearing of it. */
function reviewOrSummary(platform: Platform, found: Found, summary: Partial<Review>): Promise<Partial<Review>> {
  return reviewOf(platform, found).catch((err: unknown) => {
    platform.log.warn({ err, approval: found.id }, 'An approval is announced without its review');
    return summary;
  });
}

function noticeOf({ settings }: Platform, found: Found, review: Partial<Review>, isReminder: boolean): Notice {
  const { audienceRows, cost, warnings = [], diff, samples = [] } = review;
  const [verb, noun] = openGroups(found.groups).length > 0 ? ['approve', 'approval'] : ['confirm', 'confirmation'];
  const facts = [
    `${found.planId ? 'It is asked since' : `${found.author} asks, since`} ${found.cause}.`,
    typeof audienceRows === 'number' ? `Audience: ${audienceRows} rows` : [],
    typeof cost === 'number' ? `Cost: about ${cost}` : [],
    warnings.map((warning) => `Warning: ${warning}.`),
    `It expires at ${found.expiresAt.toISOString()}.\n`,
    `fanfare approvals show ${found.id}\nfanfare approvals ${verb} ${found.id}`,
  ];
  const shown = samples.map(({ channel, variant, subject, text }) =>
    [`A sample of the ${channel}${variant ? `, variant ${variant}` : ''}:`, subject && `Subject: ${subject}`, text]
      .filter(Boolean)
      .join('\n'),
  );
  const enclosure = [...shown, diff && `Changes:\n${diff}`].filter(Boolean).join('\n\n');
  return {
    subject: `${isReminder ? 'Reminder: ' : ''}${titleOf(found)} waits for your ${noun}`,
    text: facts.flat().join('\n'),
    enclosure:
      settings.FANFARE_NOTICE_URL && enclosure
        ? enclosure.slice(0, MAX_MAILED_LENGTH).toWellFormed().replaceAll('\0', '')
        : null,
  };
}
