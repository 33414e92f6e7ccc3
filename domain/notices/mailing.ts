// Notices go by the platform's own mail server and not through a lane, since a lane may be what has failed.
import { and, eq, gt, isNotNull, isNull, sql } from 'drizzle-orm';
import type { Platform } from '../../infra/platform.ts';
import { members, notices } from '../../schema/db/access.ts';

const TRY_FOR_MS = 86_400_000;
const AT_ONCE = 100;

export async function mailNotices({ db, settings, log }: Platform, beat: () => void): Promise<void> {
  const { FANFARE_NOTICE_URL: url, FANFARE_NOTICE_FROM: from, FANFARE_LEASE: lease } = settings;
  if (!url) return;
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

  const { createTransport } = await import('nodemailer');
  // The sweep must beat again before its lease is over.
  const timeout = lease / 4;
  const transport = createTransport({
    url,
    connectionTimeout: timeout,
    greetingTimeout: timeout,
    socketTimeout: timeout,
  });
  for (const { id, to, subject, text } of waiting) {
    beat();
    try {
      await transport.sendMail({ from, to: to as string, subject: `Fanfare: ${subject}`, text });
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
