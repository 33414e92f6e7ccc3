import { searchAttributes } from '../../temporal.config.ts';
import type { PlanRef, TaskRef, Workflows } from './workflows.ts';

function planId({ tenant, rule, occurrence, planId }: PlanRef): string {
  // An edit can replace a plan with another for the same occurrence.
  return `${tenant}/${rule}/${occurrence}~${planId.slice(0, 8)}`;
}

function taskId(ref: TaskRef): string {
  return `${planId(ref)}/${ref.channel}${ref.market ? `/${ref.market}` : ''}`;
}

const builders: { [Name in keyof Workflows]: (ref: Workflows[Name]) => string } = {
  approval: ({ tenant, kind, name, version, approvalId }) =>
    `approval/${tenant}/${kind}/${name}/v${version}~${approvalId.slice(0, 8)}`,
  rule: ({ tenant, rule }) => `rule/${tenant}/${rule}`,
  plan: (ref) => `plan/${planId(ref)}`,
  audience: (ref) => `audience/${planId(ref)}`,
  task: (ref) => `task/${taskId(ref)}`,
  shard: (ref) => `shard/${taskId(ref)}/${ref.shard}`,
  importing: ({ importId }) => `import/${importId}`,
  erasure: ({ tenantId }) => `erasure/${tenantId}`,
  sweep: () => 'sweep',
  retention: () => 'retention',
  receipts: () => 'receipts',
  collecting: ({ provider }) => `receipts/${provider}`,
  reconciliation: () => 'reconciliation',
};

export function workflowId<Name extends keyof Workflows>(name: Name, ref: Workflows[Name]): string {
  return builders[name](ref);
}

/** Reads a task workflow's id. */
export function occurrenceOf(id: string): Pick<PlanRef, 'tenant' | 'rule' | 'occurrence'> {
  const [, tenant = '', rule = '', occurrence = ''] = id.split(/[/~]/);
  return { tenant, rule, occurrence };
}

export interface Keyword {
  key: { name: string; type: 'KEYWORD' };
  value: string;
}

export function keyword(attribute: keyof typeof searchAttributes, value: string): Keyword {
  return { key: { name: searchAttributes[attribute], type: 'KEYWORD' }, value };
}

/** The options that every start of a workflow shares, from a client or from a parent. */
export function startOptions<Name extends keyof Workflows>(
  name: Name,
  ref: Workflows[Name],
): { workflowId: string; args: [Workflows[Name]]; typedSearchAttributes: Keyword[] } {
  const { tenant, rule, planId: plan, taskId: task, channel } = ref as Partial<TaskRef>;
  const typedSearchAttributes = Object.entries({ tenant, rule, plan, task, channel }).flatMap(([attribute, value]) =>
    value ? [keyword(attribute as keyof typeof searchAttributes, value)] : [],
  );
  return { workflowId: workflowId(name, ref), args: [ref], typedSearchAttributes };
}
