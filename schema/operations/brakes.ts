// Halting more than one task at a time.
import { z } from 'zod';
import { type Control, controls, holdScopes } from '../words.ts';
import { id, name, operation, timestamp } from './operation.ts';
import { task, taskColumns } from './tasks.ts';

export type BrakeNoun = 'plans' | 'rules' | 'campaigns';

const SUMMARIES: Record<Control, (what: string) => string> = {
  pause: (what) => `Pause all tasks of a ${what}${what === 'plan' ? '' : ', and those still to come'}`,
  resume: (what) => (what === 'plan' ? 'Resume all tasks of a plan' : `Resume the tasks that pausing a ${what} paused`),
  stop: (what) =>
    `Stop all tasks of a ${what} for good${what === 'plan' ? '' : ", and pause a recurring rule's later ones"}`,
};

function brake(noun: BrakeNoun, control: Control) {
  const field = noun === 'plans' ? 'id' : 'name';
  return operation({
    method: 'post',
    path: `/${noun}/{${field}}/${control}`,
    summary: SUMMARIES[control](noun.slice(0, -1)),
    role: 'editor',
    input: z.strictObject({ [field]: noun === 'plans' ? id : name } as { id?: typeof id; name?: typeof name }),
    output: z.array(task).describe('the tasks that it changed'),
    command: { name: `${noun} ${control}`, columns: taskColumns },
  });
}

const hold = z.object({ scope: z.enum(holdScopes), name: z.string().nullable() });
const holding = {
  method: 'post',
  role: 'operator',
  input: z.strictObject({
    scope: z.enum(holdScopes).describe('tenant, provider or platform'),
    name: name.optional().describe('of the tenant or the provider'),
  }),
  output: z.array(hold),
  audited: ['scope', 'name'] as string[],
} as const;
export type Hold = z.output<typeof hold>;

export const brakeOperations = {
  ...(Object.fromEntries(
    (['plans', 'rules', 'campaigns'] as const).flatMap((noun) =>
      controls.map((control) => [`${noun}.${control}`, brake(noun, control)]),
    ),
  ) as Record<`${BrakeNoun}.${Control}`, ReturnType<typeof brake>>),
  'pauses.list': operation({
    method: 'get',
    path: '/pauses',
    summary: 'List the rules and campaigns that are paused',
    role: 'viewer',
    input: z.strictObject({}),
    output: z.array(z.object({ scope: z.string(), name: z.string(), actor: z.string(), createdAt: timestamp })),
    command: { name: 'pauses list' },
  }),
  'holds.list': operation({
    method: 'get',
    path: '/holds',
    summary: 'List what the platform operator holds',
    role: 'operator',
    input: z.strictObject({}),
    output: z.array(hold),
    command: { name: 'holds list' },
  }),
  'holds.add': operation({
    ...holding,
    path: '/holds',
    summary: 'Let nothing leave for a tenant, a provider or the whole platform; only messages already claimed still do',
    command: { name: 'holds add', arguments: ['scope', 'name'] },
  }),
  'holds.release': operation({
    ...holding,
    path: '/holds/release',
    summary: 'End a hold',
    command: { name: 'holds release', arguments: ['scope', 'name'] },
  }),
};
