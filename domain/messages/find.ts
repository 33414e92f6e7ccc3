import { and, desc, eq, inArray } from 'drizzle-orm';
import { definitions, providers } from '../../schema/db/configuration.ts';
import { messageDetails as details } from '../../schema/db/ledger.ts';
import { plans, tasks } from '../../schema/db/tasks.ts';
import type { CheckedInput } from '../../schema/operations/index.ts';
import type { MessageDetails } from '../../schema/operations/messages.ts';
import { Refusal } from '../../schema/operations/refusal.ts';
import type { Call } from '../access/call.ts';
import { addressHash, normaliseEither } from '../audiences/addresses.ts';
import { fromMillionths } from '../money/amounts.ts';
import { findPerson } from '../people/person.ts';
import { messageId } from './ids.ts';
import { versionReader } from './versions.ts';

export type Found = MessageDetails & { batchId: number; versionId: string; firstProvider: string };

export function findMessages(
  call: Call,
  { address, contact, ...filter }: CheckedInput<'messages.find'>,
): Promise<MessageDetails[]> {
  if (!address && !contact && !filter.providerId)
    throw new Refusal('invalid', 'Give an address, a contact or a provider id to look for.');
  if (contact)
    return findPerson(call.db, call.member.tenantId, contact).then(({ ids, addresses }) =>
      messagesOf(call, { ...filter, addresses: [...ids, ...addresses] }),
    );
  return messagesOf(call, { ...filter, addresses: address ? [normaliseEither(address)] : undefined });
}

export async function messagesOf(
  { reports, member }: Call,
  { addresses, providerId, limit, offset }: Omit<CheckedInput<'messages.find'>, 'address'> & { addresses?: string[] },
): Promise<Found[]> {
  const latest = reports
    .selectDistinctOn([details.batchId, details.line])
    .from(details)
    .where(
      and(
        eq(details.tenantId, member.tenantId),
        addresses && and(inArray(details.addressHash, addresses.map(addressHash)), inArray(details.address, addresses)),
        providerId ? eq(details.providerId, providerId) : undefined,
      ),
    )
    .orderBy(details.batchId, details.line, desc(details.number))
    .as('latest');
  const found = await reports
    .select()
    .from(latest)
    .innerJoin(tasks, eq(tasks.id, latest.taskId))
    .innerJoin(plans, eq(plans.id, tasks.planId))
    .innerJoin(definitions, eq(definitions.id, plans.ruleId))
    .innerJoin(providers, eq(providers.id, tasks.providerId))
    .orderBy(desc(latest.at), latest.line)
    .limit(limit)
    .offset(offset);

  const versionOf = await versionReader(
    reports,
    found.map(({ latest: message }) => message.versionId),
  );
  return found.map(({ latest: message, tasks: task, definitions: rule, providers: first }) => ({
    ...message,
    ...versionOf(message.versionId, task.channel, message.variant),
    id: messageId(task.messagePrefix, message.line),
    task: task.id,
    provider: message.provider ?? first.name,
    firstProvider: first.name,
    cost: message.cost && fromMillionths(message.cost),
    rule: rule.name,
    at: message.at.toISOString(),
  }));
}
