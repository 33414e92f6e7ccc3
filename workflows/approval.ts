import { continueAsNew, upsertSearchAttributes, workflowInfo } from '@temporalio/workflow';
import { keyword } from '../schema/temporal/ids.ts';
import { type ApprovalRef, wakeUps } from '../schema/temporal/workflows.ts';
import { brief, long } from './activities.ts';
import { wakeUpOn } from './wake-up.ts';

/** Tells and reminds each step's approvers, and acts on the decision. A signal only makes it look at what they have stored. */
export async function approval(ref: ApprovalRef): Promise<void> {
  const decided = wakeUpOn(wakeUps.approval);
  while (!workflowInfo().continueAsNewSuggested) {
    const { state, heartbeatMs } = await brief.advanceApproval(ref.approvalId);
    upsertSearchAttributes([keyword('state', state)]);
    const waitMs = await long(heartbeatMs).announceApproval(ref.approvalId);
    if (waitMs === null) return;
    if (waitMs > 0) await decided.wait(waitMs);
  }
  await continueAsNew<typeof approval>(ref);
}
