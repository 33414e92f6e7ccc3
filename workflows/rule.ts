import { ParentClosePolicy, startChild } from '@temporalio/workflow';
import { startOptions } from '../schema/temporal/ids.ts';
import type { RuleRef } from '../schema/temporal/workflows.ts';
import { brief } from './activities.ts';
import { unlessRunning } from './children.ts';
import { plan } from './plan.ts';

/** Run by the rule's Schedule. Makes sure that the coming plans exist and are looked after. */
export async function rule({ ruleId }: RuleRef): Promise<void> {
  for (const ref of await brief.ensurePlans(ruleId)) {
    await startChild(plan, { ...startOptions('plan', ref), parentClosePolicy: ParentClosePolicy.ABANDON }).catch(
      unlessRunning,
    );
  }
}
