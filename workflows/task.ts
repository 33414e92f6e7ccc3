import {
  continueAsNew,
  defineSignal,
  executeChild,
  setHandler,
  upsertSearchAttributes,
  workflowInfo,
} from '@temporalio/workflow';
import { keyword, startOptions } from '../schema/temporal/ids.ts';
import { type TaskRef, wakeUps } from '../schema/temporal/workflows.ts';
import { type Control, controls } from '../schema/words.ts';
import { shardsAtOnce } from '../temporal.config.ts';
import { brief } from './activities.ts';
import { shard } from './shard.ts';
import { wakeUpOn } from './wake-up.ts';

/** Loads the task's shards, starts it at its send time, takes an operator's signals, and ends with its last row. */
export async function task(ref: TaskRef): Promise<void> {
  const changed = wakeUpOn(wakeUps.task);
  const asked: Control[] = [];
  for (const control of controls) {
    setHandler(defineSignal(control), () => {
      asked.push(control);
      changed.ring();
    });
  }

  let shown = '';
  let loading: Promise<void> | undefined;
  let loaded = false;
  for (;;) {
    for (const control of asked.splice(0)) await brief.controlTask(ref.taskId, control);
    const progress = await brief.advanceTask(ref.taskId);
    if (progress.state !== shown)
      upsertSearchAttributes([keyword('state', progress.state), keyword('started', progress.started ? 'yes' : 'no')]);
    shown = progress.state;
    if (progress.closed) return loading;

    loading ??= loadShards(ref, progress.unloadedShards, progress.heartbeatMs).then(() => {
      loaded = true;
    });
    const woken = changed.wait(progress.waitMs);
    // Racing the two lets a shard workflow that was terminated end this one, for the sweep to start anew.
    await Promise.race([woken, loading.then(() => woken)]);
    if (workflowInfo().continueAsNewSuggested && loaded && asked.length === 0) await continueAsNew<typeof task>(ref);
  }
}

async function loadShards(ref: TaskRef, shards: number[], heartbeatMs: number): Promise<void> {
  const queue = shards.values();
  async function work(): Promise<void> {
    for (const number of queue)
      await executeChild(shard, startOptions('shard', { ...ref, shard: number, heartbeatMs }));
  }
  await Promise.all(Array.from({ length: shardsAtOnce }, work));
}
