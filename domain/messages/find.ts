import { and, desc, eq, inArray } from 'drizzle-orm';
import { definitions } from '../../schema/db/configuration.ts';
import { messageDetails as details } from '../../schema/db/ledger.ts';
import { plans, tasks } from '../../schema/db/tasks.ts';
import type { CheckedInput } from '../../schema/operations/index.ts';
import type { MessageDetails } from '../../schema/operations/messages.ts';
import { Refusal } from '../../schema/operations/refusal.ts';
import type { Call } from '../access/call.ts';
import { addressHash } from '../audiences/addresses.ts';
import { normaliseAll } from '../suppressions/suppressions.ts';
import { messageId, messageIdPrefix } from './ids.ts';

export async function findMessages(
  { reports, member }: Call,
  { address: typed, providerId, limit, offset }: CheckedInput<'messages.find'>,
): Promise<MessageDetails[]> {
  if (!typed && !providerId) throw new Refusal('invalid', 'Give an address or a provider id to look for.');
  const addresses = typed ? normaliseAll(typed.includes('@') ? 'email' : 'sms', [typed]) : undefined;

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
    .orderBy(desc(latest.at), latest.line)
    .limit(limit)
    .offset(offset);

  return found.map(({ latest: message, tasks: task, definitions: rule }) => ({
    ...message,
    id: messageId(messageIdPrefix(task), message.line),
    task: task.id,
    rule: rule.name,
    at: message.at.toISOString(),
  }));
}
