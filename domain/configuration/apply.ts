import { isDeepStrictEqual } from 'node:util';
import { TransactionRollbackError } from 'drizzle-orm';
import { lock } from '../../infra/clients/postgres.ts';
import type { Applied, Change, Configuration, Entry } from '../../schema/operations/configuration.ts';
import { type Kind, kindNames, kinds, type Spec } from '../../schema/operations/kinds.ts';
import { Refusal } from '../../schema/operations/refusal.ts';
import { type Call, requireRole } from '../access/call.ts';
import { checkCountry } from '../audiences/check.ts';
import { getFile } from '../audiences/files.ts';
import { grantedAccounts, putAccount, revokeAccount } from '../providers/accounts.ts';
import { checkSender } from '../providers/senders.ts';
import { deleteRule, reviseRules } from '../rules/revisions.ts';
import { compileTemplate } from '../templates/template.ts';
import { addVersion, deleteDefinition, latestVersions } from './definitions.ts';
import { about } from './place.ts';

/** How one kind of configuration is kept. */
interface Shelf<K extends Kind> {
  list(call: Call): Promise<Entry[]>;
  /** Yields only what it changed. */
  put(call: Call, specs: Spec<K>[]): AsyncIterable<Omit<Change, 'kind'>> | [];
  remove(call: Call, name: string): Promise<void>;
}

function versioned<K extends Exclude<Kind, 'providers'>>(
  kind: K,
  check?: (spec: Spec<K>, call: Call) => unknown,
): Shelf<K> {
  const latest = ({ db, member }: Call) => latestVersions(db, member.tenantId, kind);
  return {
    list: async (call) =>
      [...(await latest(call)).values()].map(({ spec, version, approvedVersion }) => ({
        ...(spec as { name: string }),
        version,
        approvedVersion: approvedVersion ?? undefined,
      })),
    async *put(call, specs) {
      const present = await latest(call);
      for (const spec of specs) {
        const before = present.get(spec.name);
        if (isDeepStrictEqual(before?.spec, spec)) continue;
        await about(kind, spec.name, () => check?.(spec, call));
        const { version } = await addVersion(call.db, call.member, kind, spec);
        yield { name: spec.name, action: before ? 'update' : 'create', version };
      }
    },
    async remove(call, name) {
      const found = (await latest(call)).get(name);
      if (found)
        await (kind === 'rules' ? deleteRule(call, found.definitionId) : deleteDefinition(call.db, found.definitionId));
    },
  };
}

const shelves: { [K in Kind]: Shelf<K> } = {
  providers: {
    list: async ({ db, member }) =>
      (await grantedAccounts(db, member.tenantId)).map(({ spec, version }) => ({ ...spec, version })),
    async *put(call, specs) {
      for (const spec of specs) {
        const change = await about('providers', spec.name, () => putAccount(call, spec));
        if (change) yield change;
      }
    },
    remove: revokeAccount,
  },
  senders: versioned('senders', checkSender),
  audiences: versioned('audiences', async ({ file, country }, { db, member }) => {
    checkCountry(country);
    await getFile(db, member.tenantId, file);
  }),
  templates: versioned('templates', compileTemplate),
  // Rules are written last, by reviseRules, because a change to anything else can revise them too.
  rules: { ...versioned('rules'), put: () => [] },
};

export function listEntries(call: Call, kind: Kind): Promise<Entry[]> {
  return shelves[kind].list(call);
}

export async function getEntry(call: Call, kind: Kind, name: string): Promise<Entry> {
  const entry = (await listEntries(call, kind)).find((candidate) => candidate.name === name);
  if (!entry) throw new Refusal('not-found', `There is no ${kinds[kind].singular} named ${name}.`);
  return entry;
}

export interface ApplyOptions {
  dryRun?: boolean;
  /** Which entries to delete, of those that the configuration doesn't name. */
  deletes?: (kind: Kind, name: string) => boolean;
}

export async function apply(call: Call, configuration: Configuration, options: ApplyOptions = {}): Promise<Applied> {
  if (!options.dryRun) return write(call, configuration, options);
  // A dry run does the real work and undoes it, so it can't disagree with the real one.
  let changes: Change[] = [];
  try {
    await call.db.transaction(async (db) => {
      ({ changes } = await write({ ...call, db, afterCommit() {} }, configuration, options));
      db.rollback();
    });
  } catch (error) {
    if (!(error instanceof TransactionRollbackError)) throw error;
  }
  return { changes, approvals: [] };
}

async function write(call: Call, configuration: Configuration, { deletes }: ApplyOptions): Promise<Applied> {
  await lock(call.db, `configuration:${call.member.tenantId}`);
  const changes: Change[] = [];

  async function writeKind<K extends Kind>(kind: K, specs: Spec<K>[]): Promise<void> {
    const { singular, role } = kinds[kind];
    const names = new Set<string>();
    for (const { name } of specs) {
      if (names.has(name)) throw new Refusal('invalid', `Two ${kind} are named ${name}.`);
      names.add(name);
    }
    const unwanted = deletes
      ? (await listEntries(call, kind)).filter(({ name }) => !names.has(name) && deletes(kind, name))
      : [];
    if (specs.length + unwanted.length > 0) requireRole(call.member, role, `apply or delete ${kind}`);

    for await (const change of shelves[kind].put(call, specs)) changes.push({ kind: singular, ...change });
    for (const { name, version } of unwanted) {
      await shelves[kind].remove(call, name);
      changes.push({ kind: singular, name, action: 'delete', version });
    }
  }

  for (const kind of kindNames) await writeKind(kind, configuration[kind] ?? []);
  const revised = await reviseRules(call, configuration.rules ?? []);
  return { changes: [...changes, ...revised.changes], approvals: revised.approvals };
}
