import { ParentClosePolicy, startChild } from '@temporalio/workflow';
import { startOptions } from '../schema/temporal/ids.ts';
import { brief } from './activities.ts';
import { unlessRunning } from './children.ts';
import { collecting } from './collecting.ts';

/** Run by its Schedule. Each provider has a workflow of its own, so a slow vendor holds up no other. */
export async function receipts(): Promise<void> {
  for (const ref of await brief.providersToCollect()) {
    const options = { ...startOptions('collecting', ref), parentClosePolicy: ParentClosePolicy.ABANDON };
    await startChild(collecting, options).catch(unlessRunning);
  }
}
