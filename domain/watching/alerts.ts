import { and, desc, eq, isNull, or, type SQL, sql } from 'drizzle-orm';
import { type Db, interval, lock } from '../../infra/clients/postgres.ts';
import type { Platform } from '../../infra/platform.ts';
import { type AlertRow, alerts, watch } from '../../schema/db/watching.ts';
import type { CheckedInput } from '../../schema/operations/index.ts';
import { Refusal } from '../../schema/operations/refusal.ts';
import type { Alert } from '../../schema/operations/watching.ts';
import type { Call } from '../access/call.ts';
import { type Condition, isStanding, standingConditions } from './conditions.ts';
import { measuredConditions } from './measures.ts';
import { tellOf } from './routes.ts';

const REMIND_AFTER_MS = { P1: 900_000, P2: 14_400_000, P3: Number.POSITIVE_INFINITY };
/** So that one which comes and goes is told of once. */
const LOOKS_TO_RESOLVE = 3;
const HEARTBEAT_WITHIN_MS = 10_000;

/** Every `fanfare serve` calls this, and one of them looks. So it goes on while any role runs, and without Temporal or Kafka. */
export async function watchOnce(platform: Platform): Promise<void> {
  const { db, settings, log } = platform;
  const everyMs = settings.FANFARE_SWEEP_EVERY;
  const due = sql`looked_at < now() - ${interval(0.9 * everyMs)}::interval`;
  if (!(await db.update(watch).set({ lookedAt: sql`now()` }).where(due)).rowCount) return;

  // Not on the reports' pool, which tenants can fill.
  const { conditions, unjudged } = await standingConditions(platform);
  const measured = await measuredConditions(db).catch((err: unknown) =>
    log.warn({ err }, 'Judging the alert rules failed'),
  );
  conditions.push(...(measured ?? []));
  const isJudged = (name: string): boolean => (isStanding(name) ? !unjudged.includes(name) : Boolean(measured));
  await db.transaction(async (tx) => {
    const news = await enter(tx, conditions, isJudged, LOOKS_TO_RESOLVE * everyMs);
    for (const { name, what, resolvedAt } of news) if (!resolvedAt) log.warn({ alert: name }, what);
    await tellOf(platform, tx, news);
  });
  // Silence is the signal, so it also stops while something here keeps all from being sent.
  const isSound = !conditions.some(({ name }) => name === 'server-down' || name === 'role-down');
  if (isSound && settings.FANFARE_HEARTBEAT_URL)
    await (
      await fetch(settings.FANFARE_HEARTBEAT_URL, { signal: AbortSignal.timeout(HEARTBEAT_WITHIN_MS) })
    ).body?.cancel();
}

/** Returns the alerts that are new, resolved, or due for a reminder. */
async function enter(
  tx: Db,
  conditions: Condition[],
  isJudged: (name: string) => boolean,
  resolveAfterMs: number,
): Promise<AlertRow[]> {
  await lock(tx, 'alerts');
  const now = new Date();
  const keyOf = ({ tenantId, name }: Condition): string => `${tenantId} ${name}`;
  const present = new Map(conditions.map((condition) => [keyOf(condition), condition]));
  const news: AlertRow[] = [];
  for (const alert of await tx.select().from(alerts).where(isNull(alerts.resolvedAt))) {
    const condition = present.get(keyOf(alert));
    present.delete(keyOf(alert));
    if (!condition && (!isJudged(alert.name) || now.getTime() - alert.seenAt.getTime() < resolveAfterMs)) continue;
    const reminds =
      condition &&
      !alert.acknowledgedBy &&
      now.getTime() - alert.toldAt.getTime() >= REMIND_AFTER_MS[condition.severity];
    const change = condition
      ? { ...condition, seenAt: now, toldAt: reminds ? now : alert.toldAt }
      : { resolvedAt: now };
    await tx.update(alerts).set(change).where(eq(alerts.id, alert.id));
    if (reminds || !condition) news.push({ ...alert, ...change });
  }
  const opened =
    present.size > 0
      ? await tx
          .insert(alerts)
          .values([...present.values()])
          .returning()
      : [];
  return [...opened, ...news];
}

export function present({
  tenantId,
  openedAt,
  resolvedAt,
  id,
  name,
  severity,
  what,
  look,
  advice,
  acknowledgedBy,
}: AlertRow): Alert {
  const times = { openedAt: openedAt.toISOString(), resolvedAt: resolvedAt?.toISOString() ?? null };
  return { id, name, severity, platform: tenantId === null, what, look, advice, acknowledgedBy, ...times };
}

function visibleTo({ member }: Call): SQL | undefined {
  return or(eq(alerts.tenantId, member.tenantId), member.operator ? isNull(alerts.tenantId) : undefined);
}

export async function listAlerts(call: Call, { state, limit, offset }: CheckedInput<'alerts.list'>): Promise<Alert[]> {
  const chosen = and(visibleTo(call), state === 'open' ? isNull(alerts.resolvedAt) : undefined);
  return (
    await call.reports.select().from(alerts).where(chosen).orderBy(desc(alerts.openedAt)).limit(limit).offset(offset)
  ).map(present);
}

export async function acknowledge(call: Call, id: string): Promise<Alert> {
  const [alert] = await call.db
    .update(alerts)
    .set({ acknowledgedBy: sql`coalesce(acknowledged_by, ${call.member.name})` })
    .where(and(eq(alerts.id, id), visibleTo(call)))
    .returning();
  if (!alert) throw new Refusal('not-found', `There is no alert ${id}.`);
  return present(alert);
}
