// Takes receipts from the queue and applies them, in one transaction, so each is applied once whatever is killed.
import { sql } from 'drizzle-orm';
import type { Db } from '../../infra/clients/postgres.ts';
import type { Platform } from '../../infra/platform.ts';
import { confirmSent } from '../ledger/confirming.ts';
import { BURST_MS, isScanner } from '../tracking/scanners.ts';
import { enterReceipts, type News } from './entering.ts';
import { factsOf, keyOf } from './facts.ts';
import { type Match, Matcher, type Recorded } from './matching.ts';
import { dequeue, enqueue, firstDue, postpone, type Queued } from './queue.ts';
import type { Receipt } from './receipt.ts';
import type { Fact } from './steps.ts';

const WAIT_MS = { min: 500, max: 3_600_000 };

const POSTPONE_MS = 30_000;

interface Arrival {
  receipt: Receipt;
  own: boolean;
  /** The other clicks of its burst have had time to come. */
  isRipe: boolean;
}

/** Returns a function that does one round, and says whether there was work. */
export function createApplier(platform: Platform): () => Promise<boolean> {
  const matcher = new Matcher();
  let takesOne = false;
  return async () => {
    const { db } = platform;
    const first = await firstDue(db);
    if (!first) return false;
    try {
      const worked = await db.transaction(async (tx) => {
        const { rowCount } = await tx.execute(
          sql`select where pg_try_advisory_xact_lock(hashtextextended('receipts', 0))`,
        );
        if (rowCount) await applyRound(platform, tx, matcher, await dequeue(tx, takesOne ? 1 : undefined));
        return Boolean(rowCount);
      });
      takesOne = false;
      return worked;
    } catch (error) {
      // A row that fails by itself goes to the back, so that it can't block the rest.
      if (takesOne) await postpone(db, first, POSTPONE_MS);
      takesOne = true;
      throw error;
    }
  };
}

function sort(match: Match, { type }: Receipt, own: boolean): 'apply' | 'confirm' | 'wait' | 'stray' {
  if (match === 'never') return 'stray';
  if (match === 'later' || match.outcome === 'pending') return 'wait';
  if (match.outcome === 'sent' || (own && type === 'followed')) return 'apply';
  if (match.outcome === 'unknown') return 'confirm';
  // It may be being sent again.
  return match.outcome === 'failed' && !match.task.closedAt ? 'wait' : 'stray';
}

async function applyRound(platform: Platform, tx: Db, matcher: Matcher, queued: Queued[]): Promise<void> {
  const matchOf = await matcher.match(
    tx,
    queued.flatMap(({ receipts }) => receipts),
  );
  const now = Date.now();
  const arrivals = new Map<string, { message: Recorded; all: Arrival[] }>();
  const doubted: Recorded[] = [];
  for (const { providerId, receipts, receivedAt } of queued) {
    const age = now - receivedAt.getTime();
    const [own, isRipe] = [providerId === null, age > BURST_MS + WAIT_MS.min];
    const [waiting, strays]: [Receipt[], Receipt[]] = [[], []];
    for (const receipt of receipts) {
      const match = matchOf(receipt, providerId);
      const verdict = sort(match, receipt, own);
      if (verdict === 'confirm') doubted.push(match as Recorded);
      if (verdict !== 'apply') {
        (verdict === 'stray' || age > platform.settings.FANFARE_RECEIPT_WAIT ? strays : waiting).push(receipt);
        continue;
      }
      const message = match as Recorded;
      const gathered = arrivals.get(message.id) ?? { message, all: [] };
      if (gathered.all.push({ receipt, own, isRipe }) === 1) arrivals.set(message.id, gathered);
      if (receipt.link && !isRipe) waiting.push(receipt);
    }
    const dueAt = new Date(now + Math.min(WAIT_MS.max, Math.max(WAIT_MS.min, age / 2)));
    await enqueue(tx, providerId, waiting, { receivedAt, dueAt });
    if (providerId) await keepStrays(tx, providerId, strays);
  }
  await confirmSent(platform, tx, doubted);

  const known = await factsOf(
    tx,
    [...arrivals.values()].map(({ message }) => message),
  );
  const news = [...arrivals.values()].map(({ message, all }) => newsOf(message, known.get(keyOf(message)) ?? [], all));
  await enterReceipts(platform, tx, news);
}

function newsOf(message: Recorded, before: Fact[], arrivals: Arrival[]): News {
  const news: News = { message, before, fresh: [] };
  const same = (a: Fact) => (b: Fact) => a.type === b.type && a.own === b.own && a.mark === b.mark;
  const fetches = arrivals
    .filter(({ receipt }) => receipt.link)
    .map(({ receipt: { link, at } }): Fact => ({ type: 'fetched', own: true, mark: String(link), at }))
    .sort((a, b) => b.at - a.at);
  for (const fact of fetches) {
    if (!news.fresh.some(same(fact)) && fact.at > (before.find(same(fact))?.at ?? 0)) news.fresh.push(fact);
  }

  for (const { receipt, own, isRipe } of arrivals.sort((a, b) => a.receipt.at - b.receipt.at)) {
    const { type, at, link, value } = receipt;
    if (link && !isRipe) continue;
    const scanned = link !== undefined && isScanner(receipt, message, [...before, ...news.fresh, ...fetches]);
    // An erased person's message has no address, and a detail may quote it.
    const detail = message.address ? receipt.detail : undefined;
    const fact = { type, own, at, mark: scanned ? 'machine' : (receipt.mark ?? ''), detail, value };
    if (!before.some(same(fact)) && !news.fresh.some(same(fact))) news.fresh.push(fact);
  }
  return news;
}

async function keepStrays(tx: Db, providerId: string, strays: Receipt[]): Promise<void> {
  if (strays.length === 0) return;
  const references = strays.map(({ id, providerId }) => id ?? providerId);
  await tx.execute(sql`
    insert into stray_receipts
    select ${providerId}, reference, to_timestamp(at / 1000)
    from unnest(${sql.param(references)}::text[], ${sql.param(strays.map(({ at }) => at))}::float8[]) given(reference, at)
    on conflict do nothing`);
}
