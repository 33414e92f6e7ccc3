import type { ApprovalKind, Channel } from '../words.ts';

/** Names travel beside the ids, so that workflow ids and search attributes are readable. */
export interface RuleRef {
  tenant: string;
  rule: string;
  ruleId: string;
}

export interface ApprovalRef {
  approvalId: string;
  tenant: string;
  kind: ApprovalKind;
  name: string;
  version: number;
  rule?: string;
  planId?: string;
}

export interface PlanRef extends RuleRef {
  planId: string;
  /** The local date and time, `once`, or `run-` and a time. */
  occurrence: string;
}

export interface TaskRef extends PlanRef {
  taskId: string;
  channel: Channel;
  market?: string | null;
}

export interface ShardRef extends TaskRef {
  shard: number;
  heartbeatMs: number;
}

export interface ImportRef {
  importId: string;
}

export interface ErasureRef {
  tenantId: string;
}

export interface ProviderRef {
  provider: string;
  providerId: string;
}

/** Each workflow by name, with its argument. */
export interface Workflows {
  approval: ApprovalRef;
  rule: RuleRef;
  plan: PlanRef;
  audience: PlanRef;
  task: TaskRef;
  shard: ShardRef;
  importing: ImportRef;
  erasure: ErasureRef;
  sweep: Record<string, never>;
  retention: Record<string, never>;
  receipts: Record<string, never>;
  collecting: ProviderRef;
  reconciliation: Record<string, never>;
}

/**
 * None of these carries data: the sender commits to Postgres first, and the workflow reads it
 * there. So a forged or repeated signal does nothing, and a lost one only delays.
 */
export const wakeUps = { approval: 'decided', audience: 'delivered', plan: 'changed', task: 'changed' } as const;
