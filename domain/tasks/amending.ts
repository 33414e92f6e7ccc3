import { isDeepStrictEqual } from 'node:util';
import { eq } from 'drizzle-orm';
import { approvals } from '../../schema/db/approvals.ts';
import { tasks, taskTransitions } from '../../schema/db/tasks.ts';
import { Refusal } from '../../schema/operations/refusal.ts';
import type { Channel } from '../../schema/words.ts';
import type { Call } from '../access/call.ts';
import { getFile } from '../audiences/files.ts';
import { checkColumns } from '../rules/checks.ts';
import { compileSend, variantsOf } from '../rules/content.ts';
import { type LoadedRule, loadRule } from '../rules/loading.ts';
import { lockRule } from '../rules/rules.ts';
import { legAfter, legOn, legsOf } from '../rules/sends.ts';
import { getTask, lockTask, planOf } from './transitions.ts';

/** What decides each person's group. It must stay, or some would be counted in a group that they weren't treated as. */
function splitOf({ spec }: LoadedRule, channel: Channel): unknown {
  const send = legOn(spec, channel);
  return [
    legsOf(spec).length > 1,
    spec.holdout,
    spec.experiment,
    send && variantsOf(send).map(({ name, weight, when }) => [name, weight, when]),
  ];
}

function routeOf({ spec }: LoadedRule, channel: Channel): unknown {
  const { provider, providers, backup, source } = legOn(spec, channel) ?? {};
  const next = legAfter(spec, channel);
  return [provider, providers, backup, source, next?.channel, next?.on];
}

/** Whom a version may reach. Its approver saw its own audience, not the task's. */
function reachOf({ spec, pins, library }: LoadedRule): unknown {
  const scene = spec.scene ? library('scenes', spec.scene).spec : undefined;
  const audiences = Object.entries(pins.versions).filter(([key]) => key.startsWith('audiences/'));
  return [
    spec.audience,
    spec.markets,
    Object.fromEntries(audiences),
    scene?.transactional ?? false,
    spec.topic ?? scene?.topic,
    spec.overrideCaps ?? false,
  ];
}

/** A claim names the version that its messages were rendered from, so none of the old one leaves after this. */
export async function amendTask(call: Call, taskId: string): Promise<void> {
  const { db, member } = call;
  const plan = await planOf(db, await getTask(db, taskId));
  const { ref, approved } = await lockRule(db, plan.ruleId);
  const task = await lockTask(db, taskId);
  const refuse = (why: string): Refusal => new Refusal('conflict', `The task can't be amended: ${why}.`);
  if (task.state !== 'paused') throw refuse(`it is ${task.state}, and must be paused`);
  if (!approved || approved.id === task.versionId)
    throw refuse(`${ref.rule} has no newer approved version. Apply the change and have it approved`);
  if ((await db.$count(approvals, eq(approvals.planId, plan.id))) > 0)
    throw refuse(
      'its plan needed an approval of its own, for the version that it has. Stop it, and send to the rest anew',
    );
  if (task.direct) throw refuse('direct messages keep the version that they were accepted with');
  if (!task.fileId) throw refuse('its audience is not made yet');

  const [before, after] = [await loadRule(db, task.versionId), await loadRule(db, approved.id)];
  const send = legOn(after.spec, task.channel);
  if (!send || !isDeepStrictEqual(routeOf(before, task.channel), routeOf(after, task.channel)))
    throw refuse(`version ${after.version} doesn't send ${task.channel} through the same providers and fallbacks`);
  if (!isDeepStrictEqual(reachOf(before), reachOf(after))) {
    throw refuse(`version ${after.version} was approved with another audience, topic, kind of scene or override`);
  }
  if (!isDeepStrictEqual(splitOf(before, task.channel), splitOf(after, task.channel))) {
    throw refuse(`version ${after.version} splits the recipients differently`);
  }
  checkColumns(
    await compileSend(call, after, send, task.market),
    (await getFile(db, task.tenantId, task.fileId)).columns,
  );

  const cause = `its open rows get version ${after.version}`;
  await db
    .update(tasks)
    .set({ versionId: after.id, paced: send.rate !== undefined, cause })
    .where(eq(tasks.id, taskId));
  await db
    .insert(taskTransitions)
    .values({ tenantId: task.tenantId, taskId, state: task.state, cause, actor: member.name });
}
