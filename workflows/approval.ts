import { upsertSearchAttributes } from '@temporalio/workflow';
import { keyword } from '../schema/temporal/ids.ts';
import { type ApprovalRef, wakeUps } from '../schema/temporal/workflows.ts';
import { brief } from './activities.ts';
import { wakeUpOn } from './wake-up.ts';

/** Waits for a decision. A signal only makes it look at what an approver has stored. */
export async function approval({ approvalId }: ApprovalRef): Promise<void> {
  const decided = wakeUpOn(wakeUps.approval);
  for (;;) {
    const state = await brief.enactApproval(approvalId);
    upsertSearchAttributes([keyword('state', state)]);
    if (state !== 'pending') return;
    await decided.wait();
  }
}
