import { eq, lte, or, sql } from 'drizzle-orm';
import { type Db, one } from '../../infra/clients/postgres.ts';
import type { Platform } from '../../infra/platform.ts';
import { approvals } from '../../schema/db/approvals.ts';
import type { ApprovalRef } from '../../schema/temporal/workflows.ts';
import type { ApprovalState } from '../../schema/words.ts';
import { audit } from '../access/audit.ts';
import { getVersion } from '../configuration/definitions.ts';
import { isDirect } from '../direct/scenes.ts';
import { lockRule } from '../rules/rules.ts';
import { isPausedInTemporal } from '../rules/schedule-pauses.ts';
import { activateSchedule } from '../rules/schedules.ts';
import { SYSTEM } from '../tasks/transitions.ts';
import { endApproval } from './endings.ts';
import { isOver, planHasEnded } from './plans.ts';
import { type Acting, type Found, lockConfiguration, refOf, selectApprovals } from './records.ts';

/** Ends an approval whose time is up, and acts on the stored decision if there is one. */
export async function advanceApproval(
  platform: Platform,
  id: string,
): Promise<{ state: ApprovalState; heartbeatMs: number }> {
  const { db, settings } = platform;
  let found = await one(selectApprovals(db, eq(approvals.id, id)));
  const overdue = found.expiresAt <= new Date();
  if (found.state === 'pending' && (overdue || (found.planId && (await planHasEnded(db, found.planId)))))
    found = await lapse(platform, found, overdue ? 'expired' : 'withdrawn');

  if (found.state !== 'pending' && !found.closedAt) {
    await db.transaction(async (tx) => {
      if (found.kind === 'rule' && !isDirect(found)) {
        const { ref, approved } = await lockRule(tx, (await getVersion(tx, 'rules', found.versionId)).definitionId);
        if (approved?.id === found.versionId)
          await activateSchedule(platform, ref, approved.spec, await isPausedInTemporal(tx, found.tenantId, ref.rule));
      }
      await tx.update(approvals).set({ closedAt: new Date() }).where(eq(approvals.id, id));
    });
  }
  return { state: found.state, heartbeatMs: settings.FANFARE_LEASE };
}

async function lapse(
  platform: Platform,
  { id, tenantId, planId }: Found,
  state: 'expired' | 'withdrawn',
): Promise<Found> {
  const expiry = `nobody decided in time${planId ? '' : '; apply it again to ask anew'}`;
  const signals: Parameters<Acting['afterCommit']>[0][] = [];
  const ended = await platform.db.transaction(async (db) => {
    await lockConfiguration(db, tenantId);
    const found = await one(selectApprovals(db, eq(approvals.id, id)));
    if (found.state !== 'pending') return found;
    const { kind, name, version } = found;
    await audit(db, {
      tenantId,
      actor: SYSTEM,
      operation: 'approvals.lapse',
      detail: { id, kind, name, version, state },
    });
    const acting: Acting = { db, afterCommit: (signal) => signals.push(signal) };
    return endApproval(acting, found, state, { reason: state === 'expired' ? expiry : 'its plan has ended' });
  });
  for (const signal of signals) await signal(platform);
  return ended;
}

/** Those whose workflow has something to do, and may not know. */
export async function unattendedApprovals(db: Db): Promise<ApprovalRef[]> {
  const moot = sql`${approvals.lookAt} is not null and ${approvals.state} = 'pending' and ${approvals.planId} is not null and ${isOver(sql`${approvals.planId}`)}`;
  return (await selectApprovals(db, or(lte(approvals.lookAt, new Date()), moot))).map(refOf);
}
