// Notices go by the platform's own mail server and not through a lane, since a lane may be what has failed.

import { and, eq, gt, isNotNull, isNull, sql } from 'drizzle-orm';
import type { Platform } from '../../infra/platform.ts';
import type { Settings } from '../../infra/settings.ts';
import { members, notices } from '../../schema/db/access.ts';

const TRY_FOR_MS = 86_400_000;
const AT_ONCE = 100;

type Mailer = (mail: { to: string; subject: string; text: string }) => Promise<unknown>;

export async function openMailer(
  { FANFARE_NOTICE_URL: url, FANFARE_NOTICE_FROM: from }: Settings,
  timeoutMs: number,
): Promise<Mailer> {
  if (!url) throw new Error('FANFARE_NOTICE_URL is not set');
  const { createTransport } = await import('nodemailer');
  const transport = createTransport({
    url,
    connectionTimeout: timeoutMs,
    greetingTimeout: timeoutMs,
    socketTimeout: timeoutMs,
  });
  return ({ to, subject, text }) => transport.sendMail({ from, to, subject: `Fanfare: ${subject}`, text });
}

export async function mailNotices({ db, settings, log }: Platform, beat: () => void): Promise<void> {
  if (!settings.FANFARE_NOTICE_URL) return;
  const waiting = await db
    .select({
      id: notices.id,
      to: members.email,
      subject: notices.subject,
      text: sql<string>`concat_ws(e'\n\n', ${notices.text}, ${notices.enclosure})`,
    })
    .from(notices)
    .innerJoin(members, eq(members.id, notices.memberId))
    .where(
      and(
        isNull(notices.mailedAt),
        gt(notices.createdAt, new Date(Date.now() - TRY_FOR_MS)),
        isNotNull(members.email),
        isNull(members.removedAt),
      ),
    )
    .orderBy(notices.id)
    .limit(AT_ONCE);
  if (waiting.length === 0) return;

  // The sweep must beat again before its lease is over.
  const mail = await openMailer(settings, settings.FANFARE_LEASE / 4);
  for (const { id, to, subject, text } of waiting) {
    beat();
    try {
      await mail({ to: to as string, subject, text });
    } catch (err) {
      log.warn({ err }, 'A notice could not be mailed');
      // A refusal for good is of one mail, and must not hold up the others.
      if (
        !(
          (err as { responseCode?: number; command?: string }).command === 'RCPT TO' &&
          (err as { responseCode: number }).responseCode >= 500
        )
      )
        return;
    }
    await db.update(notices).set({ mailedAt: new Date(), enclosure: null }).where(eq(notices.id, id));
  }
}
