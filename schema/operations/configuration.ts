import { z } from 'zod';
import { approvalKinds } from '../words.ts';
import { type Kind, kindNames, kinds } from './kinds.ts';
import { id, kebabCase, name, operation } from './operation.ts';

const MAX_ENTRIES = 5000;

const change = z.object({
  kind: z.string(),
  name: z.string(),
  action: z.enum(['create', 'update', 'delete']),
  version: z.int(),
});
export type Change = z.output<typeof change>;

export const applied = z.object({
  changes: z.array(change),
  approvals: z.array(
    z.object({
      id,
      kind: z.enum(approvalKinds),
      name: z.string(),
      rule: z.string().optional(),
      version: z.int(),
      warnings: z.array(z.string()),
    }),
  ),
});
export type Applied = z.output<typeof applied>;

const entry = z.looseObject({ name: z.string(), version: z.int(), approvedVersion: z.int().optional() });
export type Entry = z.output<typeof entry>;

export const configuration = z.strictObject(
  Object.fromEntries(kindNames.map((kind) => [kind, z.array(kinds[kind].spec).max(MAX_ENTRIES).nullish()])) as {
    [K in Kind]: z.ZodOptional<z.ZodNullable<z.ZodArray<(typeof kinds)[K]['spec']>>>;
  },
);
export type Configuration = z.output<typeof configuration>;

function operationsOf(kind: Kind) {
  const { singular, role, spec, columns } = kinds[kind];
  const noun = kebabCase(kind);
  // A webhook's URL is often its password too.
  const reader = kind === 'tenants' ? 'operator' : kind === 'webhooks' || kind === 'alertRoutes' ? 'admin' : 'viewer';
  const named = { path: `/${noun}/{name}`, input: z.strictObject({ name }) };
  const changing = { role, output: applied, audited: ['changes'] };
  return {
    list: operation({
      method: 'get',
      path: `/${noun}`,
      summary: `List ${noun.replace('-', ' ')}`,
      role: reader,
      input: z.strictObject({}),
      output: z.array(entry),
      command: { name: `${noun} list`, columns: ['name', 'version', ...columns] },
    }),
    get: operation({
      ...named,
      method: 'get',
      summary: `Show the latest version of one ${singular}`,
      role: reader,
      output: entry,
      command: { name: `${noun} show` },
    }),
    put: operation({
      ...named,
      ...changing,
      method: 'put',
      summary: `Create or change one ${singular}`,
      input: z.strictObject({ name, spec }),
    }),
    delete: operation({
      ...named,
      ...changing,
      method: 'delete',
      summary: `Delete one ${singular}`,
      command: { name: `${noun} delete` },
    }),
  };
}

type OfKind = ReturnType<typeof operationsOf>;
export type KindOperations = { [Verb in keyof OfKind as `${Kind}.${Verb}`]: OfKind[Verb] };

export const configurationOperations = {
  'configuration.export': operation({
    method: 'get',
    path: '/configuration',
    summary: "Give the tenant's configuration in the form that apply reads",
    role: 'editor',
    input: z.strictObject({}),
    output: z.record(z.string(), z.unknown()),
  }),
  'configuration.apply': operation({
    method: 'post',
    path: '/apply',
    summary: 'Apply a configuration, all of it or nothing',
    role: 'editor',
    input: z.strictObject({
      configuration,
      dryRun: z.boolean().default(false),
      prune: z.boolean().default(false),
    }),
    output: applied,
    audited: ['changes', 'dryRun'],
  }),
  ...(Object.fromEntries(
    kindNames.flatMap((kind) => Object.entries(operationsOf(kind)).map(([verb, op]) => [`${kind}.${verb}`, op])),
  ) as KindOperations),
};
