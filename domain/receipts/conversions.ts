// A conversion is credited to the message that the person last clicked, or else was last sent, within that rule's window.
import { and, desc, eq, or, sql } from 'drizzle-orm';
import { anyOf, type Db } from '../../infra/clients/postgres.ts';
import { versions } from '../../schema/db/configuration.ts';
import { messageDetails as details } from '../../schema/db/ledger.ts';
import { conversions } from '../../schema/db/receipts.ts';
import { tasks } from '../../schema/db/tasks.ts';
import { toMilliseconds } from '../../schema/duration.ts';
import type { CheckedInput, Output } from '../../schema/operations/index.ts';
import type { Call } from '../access/call.ts';
import { addressesAnywhere, addressHash } from '../audiences/addresses.ts';
import { messageId } from '../messages/ids.ts';
import { toMillionths } from '../money/amounts.ts';
import { findContacts } from '../people/person.ts';
import { factsOf, keyOf } from './facts.ts';
import { enqueue } from './queue.ts';
import type { Receipt } from './receipt.ts';

type Conversion = CheckedInput<'conversions.add'>['conversions'][number];
/** A message is recorded a moment after it left. */
const RECORDED_WITHIN_MS = 1000;

export async function addConversions(
  { db, member: { tenantId } }: Call,
  { conversions: given }: CheckedInput<'conversions.add'>,
): Promise<Output<'conversions.add'>> {
  const people = await peopleOf(db, tenantId, given);
  const messages = await messagesTo(db, tenantId, people.flat());
  const facts = await factsOf(db, [...messages.values()].flat());
  const planned = given.map(({ id, value, at: typed }, index) => {
    const at = Math.min(Date.now(), typed ? Date.parse(typed) : Date.now());
    const earlier = (people[index] as string[])
      .flatMap((address) => messages.get(address) ?? [])
      .filter(
        (one) => one.at.getTime() <= at + RECORDED_WITHIN_MS && at - one.at.getTime() <= toMilliseconds(one.window),
      )
      .map((one) => {
        const click = facts.get(keyOf(one))?.findLast((fact) => fact.type === 'clicked' && !fact.mark && fact.at <= at);
        return { ...one, id: messageId(one.prefix, one.line), clickedAt: click?.at ?? 0 };
      })
      .sort((a, b) => b.clickedAt - a.clickedAt || b.at.getTime() - a.at.getTime());
    // A receipt for a purchase follows it, and doesn't cause it.
    const credited = earlier.find(
      ({ outcome, transactional, clickedAt }) => outcome === 'sent' && (clickedAt || !transactional),
    );
    const receipts = earlier.map((one): Receipt => ({ id: one.id, type: 'followed', at }));
    if (credited)
      receipts.push({
        id: credited.id,
        type: 'converted',
        at,
        mark: id,
        detail: `${id}, worth ${value}`,
        value: toMillionths(value),
      });
    return { id, messageId: credited?.id ?? null, receipts, isKnown: people[index]?.length !== 0 };
  });

  const firsts = [
    ...Map.groupBy(
      planned.filter(({ isKnown }) => isKnown),
      ({ id }) => id,
    ).values(),
  ]
    .map(([first]) => first as (typeof planned)[number])
    .sort((a, b) => (a.id < b.id ? -1 : 1));
  const stored = await db.transaction(async (tx) => {
    const rows = firsts.map(({ id, messageId }) => ({ tenantId, id, messageId }));
    const added = rows.length > 0 ? await tx.insert(conversions).values(rows).onConflictDoNothing().returning() : [];
    const fresh = new Set(added.map(({ id }) => id));
    await enqueue(
      tx,
      null,
      firsts.flatMap(({ id, receipts }) => (fresh.has(id) ? receipts : [])),
    );
    return tx
      .select()
      .from(conversions)
      .where(
        and(
          eq(conversions.tenantId, tenantId),
          anyOf(
            conversions.id,
            rows.map(({ id }) => id),
          ),
        ),
      );
  });
  const credits = new Map(stored.map(({ id, messageId }) => [id, messageId]));
  return planned.map(({ id, isKnown }) =>
    isKnown
      ? { id, message: credits.get(id) ?? null }
      : { id, message: null, error: 'It names no contact, email address or phone number with its country code.' },
  );
}

/** For each conversion, all the addresses of its person. */
async function peopleOf(db: Db, tenantId: string, given: Conversion[]): Promise<string[][]> {
  const typed = given.map(({ address }) => addressesAnywhere([address?.trim() ?? '']));
  const contacts = await findContacts(db, tenantId, {
    ids: given.flatMap(({ contact }) => contact ?? []),
    addresses: typed.flat(),
  });
  return given.map(({ contact }, index) => {
    const own = typed[index] as string[];
    const found = contacts.filter(
      ({ id, email, phone }) => id === contact || own.some((one) => one === email || one === phone),
    );
    // A phone that several share says nothing of their other addresses.
    const [only] = found.length === 1 ? found : [];
    return [...new Set([...own, only?.id, only?.email, only?.phone].flatMap((address) => address ?? []))];
  });
}

/** Those that were sent, and those that a holdout kept back. */
async function messagesTo(db: Db, tenantId: string, addresses: string[]) {
  const { batchId, line, address, outcome, at } = details;
  const transactional = sql<boolean>`exists (
    select from versions scene where scene.id = (${versions.pins} -> 'versions' ->> ('scenes/' || (${versions.spec} ->> 'scene')))::uuid
      and scene.spec -> 'transactional' = 'true')`;
  const found = await db
    .select({
      batchId,
      line,
      address,
      outcome,
      at,
      transactional,
      prefix: tasks.messagePrefix,
      window: sql<string>`coalesce(${versions.spec} ->> 'attributeWithin', '7d')`,
    })
    .from(details)
    .innerJoin(tasks, eq(tasks.id, details.taskId))
    .innerJoin(versions, eq(versions.id, details.versionId))
    .where(
      and(
        eq(details.tenantId, tenantId),
        anyOf(details.addressHash, addresses.map(addressHash)),
        anyOf(address, addresses),
        or(eq(outcome, 'sent'), eq(details.reason, 'holdout')),
      ),
    )
    .orderBy(desc(at));
  return Map.groupBy(found, (message) => message.address);
}
