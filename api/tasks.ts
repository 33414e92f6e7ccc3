import { runRule } from '../domain/plans/plans.ts';
import { controlTask, wakeWorkflows } from '../domain/tasks/control.ts';
import { listTasks, ownTask, showTask } from '../domain/tasks/reports.ts';
import { Refusal } from '../schema/operations/refusal.ts';
import type { taskOperations } from '../schema/operations/tasks.ts';
import { type Control, hasEnded } from '../schema/words.ts';
import type { Handler, Handlers } from './handlers.ts';

function control(action: Control): Handler<`tasks.${Control}`> {
  return async (call, { id }) => {
    await ownTask(call, id);
    const { state } = await controlTask(call.db, id, action, {
      cause: `a request to ${action}`,
      actor: call.member.name,
    });
    if (hasEnded(state) && !(action === 'stop' && state === 'stopped')) {
      throw new Refusal('conflict', `The task has ended: it is ${state}.`);
    }
    call.afterCommit((platform) => wakeWorkflows(platform, id));
    return showTask(call, id);
  };
}

export const taskHandlers: Handlers<keyof typeof taskOperations> = {
  'tasks.list': listTasks,
  'tasks.get': (call, { id }) => showTask(call, id),
  'tasks.pause': control('pause'),
  'tasks.resume': control('resume'),
  'tasks.stop': control('stop'),
  'rules.run': async (call, { name }) => listTasks(call, { planId: await runRule(call, name) }),
};
