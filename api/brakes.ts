import type { Call } from '../domain/access/call.ts';
import { listHolds, setHold } from '../domain/chain/holds.ts';
import { brake, checkTarget, listPauses, type Target } from '../domain/tasks/brakes.ts';
import { wakeWorkflows } from '../domain/tasks/control.ts';
import { listTasks } from '../domain/tasks/reports.ts';
import type { BrakeNoun, brakeOperations } from '../schema/operations/brakes.ts';
import type { Task } from '../schema/operations/tasks.ts';
import { type Control, controls } from '../schema/words.ts';
import type { Handler, Handlers } from './handlers.ts';

const SCOPES = { plans: 'plan', rules: 'rule', campaigns: 'campaign' } as const;

export async function applyBrake(call: Call, scope: Target['scope'], name: string, control: Control): Promise<Task[]> {
  const target = { tenantId: call.member.tenantId, scope, name };
  await checkTarget(call.db, target);
  const ids = await brake(call.db, target, control, call.member.name);
  for (const id of ids) call.afterCommit((platform) => wakeWorkflows(platform, id));
  return listTasks(call, { ids, limit: ids.length });
}

function handlerOf(noun: BrakeNoun, control: Control): Handler<'rules.pause'> {
  return (call, { id, name = id }) => applyBrake(call, SCOPES[noun], name as string, control);
}

export const brakeHandlers: Handlers<keyof typeof brakeOperations> = {
  ...(Object.fromEntries(
    (Object.keys(SCOPES) as BrakeNoun[]).flatMap((noun) =>
      controls.map((control) => [`${noun}.${control}`, handlerOf(noun, control)]),
    ),
  ) as unknown as Handlers<`${BrakeNoun}.${Control}`>),
  'pauses.list': listPauses,
  'holds.list': ({ db }) => listHolds(db),
  'holds.add': ({ db }, input) => setHold(db, input, true),
  'holds.release': ({ db }, input) => setHold(db, input, false),
};
