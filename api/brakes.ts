import { listHolds, setHold } from '../domain/chain/holds.ts';
import { brake, checkTarget, listPauses } from '../domain/tasks/brakes.ts';
import { wakeWorkflows } from '../domain/tasks/control.ts';
import { listTasks } from '../domain/tasks/reports.ts';
import type { BrakeNoun, brakeOperations } from '../schema/operations/brakes.ts';
import { type Control, controls } from '../schema/words.ts';
import type { Handler, Handlers } from './handlers.ts';

const SCOPES = { plans: 'plan', rules: 'rule', campaigns: 'campaign' } as const;

function handlerOf(noun: BrakeNoun, control: Control): Handler<'rules.pause'> {
  return async (call, { id, name = id }) => {
    const target = { tenantId: call.member.tenantId, scope: SCOPES[noun], name: name as string };
    await checkTarget(call.db, target);
    const ids = await brake(call.db, target, control, call.member.name);
    for (const taskId of ids) call.afterCommit((platform) => wakeWorkflows(platform, taskId));
    return listTasks(call, { ids, limit: ids.length });
  };
}

export const brakeHandlers: Handlers<keyof typeof brakeOperations> = {
  ...(Object.fromEntries(
    (Object.keys(SCOPES) as BrakeNoun[]).flatMap((noun) =>
      controls.map((control) => [`${noun}.${control}`, handlerOf(noun, control)]),
    ),
  ) as Handlers<`${BrakeNoun}.${Control}`>),
  'pauses.list': listPauses,
  'holds.list': ({ db }) => listHolds(db),
  'holds.add': ({ db }, input) => setHold(db, input, true),
  'holds.release': ({ db }, input) => setHold(db, input, false),
};
