import { isDeepStrictEqual } from 'node:util';
import { eq, sql, TransactionRollbackError } from 'drizzle-orm';
import { one } from '../../infra/clients/postgres.ts';
import { tenants as tenantTable } from '../../schema/db/access.ts';
import type { VersionedKind } from '../../schema/db/configuration.ts';
import type { Applied, Change, Configuration, Entry } from '../../schema/operations/configuration.ts';
import { type Kind, kindNames, kinds, policyKinds, type Spec } from '../../schema/operations/kinds.ts';
import { Refusal } from '../../schema/operations/refusal.ts';
import { type Call, requireRole } from '../access/call.ts';
import { Requests } from '../approvals/changes.ts';
import { readApprovalPolicies } from '../approvals/policies.ts';
import { lockConfiguration } from '../approvals/records.ts';
import { withdrawApprovals } from '../approvals/requests.ts';
import { isDirect } from '../direct/scenes.ts';
import { announcePolicy, readPolicy } from '../policy/policy.ts';
import { grantedAccounts, putAccount, revokeAccount } from '../providers/accounts.ts';
import { readCatalogue } from '../rules/pins.ts';
import { deleteRule, reviseRules } from '../rules/revisions.ts';
import { ruleThatUses } from '../rules/uses.ts';
import { listTenants, putTenant } from '../tenants/tenants.ts';
import { checkEarlierRules, checkGuaranteedTenants, checkReferences, entryChecks } from './checks.ts';
import { addVersion, deleteDefinition, latestVersions } from './definitions.ts';
import { about } from './place.ts';

/** How one kind of configuration is kept. */
interface Shelf<K extends Kind> {
  list(call: Call): Promise<Entry[]>;
  /** Yields only what it changed. */
  put(call: Call, specs: Spec<K>[]): AsyncIterable<Omit<Change, 'kind'>> | [];
  remove(call: Call, name: string): Promise<void>;
}

function versioned<K extends VersionedKind>(kind: K): Shelf<K> {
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
        await about(kind, spec.name, () => entryChecks[kind]?.(spec, call));
        const { version } = await addVersion(call.db, call.member, kind, spec);
        yield { name: spec.name, action: before ? 'update' : 'create', version };
      }
    },
    async remove(call, name) {
      const found = (await latest(call)).get(name);
      if (!found) return;
      await (kind === 'rules' ? deleteRule(call, found.definitionId) : deleteDefinition(call.db, found.definitionId));
      const approved = kind === 'templates' ? 'template' : kind === 'scenes' && 'scene';
      if (approved) await withdrawApprovals(call, found.tenantId, approved, name, `the ${approved} was deleted`);
    },
  };
}

const providers: Shelf<'providers'> = {
  list: async ({ db, member }) => {
    const { name } = await one(db.select().from(tenantTable).where(eq(tenantTable.id, member.tenantId)));
    // A tenant doesn't learn who else is there.
    const shown = (guarantees: object) =>
      Object.fromEntries(Object.entries(guarantees).filter(([tenant]) => member.operator || tenant === name));
    return (await grantedAccounts(db, member.tenantId)).map(({ spec, version }) => ({
      ...spec,
      guarantees: spec.guarantees && shown(spec.guarantees),
      sentinels: member.operator ? spec.sentinels : undefined,
      version,
    }));
  },
  async *put(call, specs) {
    for (const spec of specs) {
      const change = await about('providers', spec.name, () => putAccount(call, spec));
      if (change) yield change;
    }
  },
  remove: revokeAccount,
};

const tenants: Shelf<'tenants'> = {
  list: listTenants,
  async *put(call, specs) {
    const applySenders = (within: Call, senders: Spec<'senders'>[]) =>
      write(within, { senders }, { deletes: (kind) => kind === 'senders' });
    for (const spec of specs) {
      const change = await about('tenants', spec.name, () => putTenant(call, spec, applySenders));
      if (change) yield change;
    }
  },
  remove: async () => {
    throw new Refusal(
      'conflict',
      "A tenant can't be deleted: its opt-outs must stay. Hold it, or take away its channels.",
    );
  },
};

function shelfOf<K extends Kind>(kind: K): Shelf<K> {
  // Rules are written last, by reviseRules, because a change to anything else can revise them too.
  if (kind === 'rules') {
    const shelf = versioned('rules');
    return {
      ...shelf,
      put: () => [],
      list: async (call) => (await shelf.list(call)).filter((rule) => !isDirect(rule)),
    };
  }
  return (
    kind === 'providers' ? providers : kind === 'tenants' ? tenants : versioned(kind as VersionedKind)
  ) as Shelf<K>;
}

export function listEntries(call: Call, kind: Kind): Promise<Entry[]> {
  return shelfOf(kind).list(call);
}

export async function getEntry(call: Call, kind: Kind, name: string): Promise<Entry> {
  const entry = (await listEntries(call, kind)).find((candidate) => candidate.name === name);
  if (!entry) throw new Refusal('not-found', `There is no ${kinds[kind].singular} named ${name}.`);
  return entry;
}

export async function deleteEntry(call: Call, kind: Kind, name: string): Promise<Applied> {
  await getEntry(call, kind, name);
  return apply(call, {}, { deletes: (other) => other === kind && name });
}

export interface ApplyOptions {
  dryRun?: boolean;
  /** Which entries of a kind to delete, of those that the configuration doesn't name: all, none, or one by its name. */
  deletes?: (kind: Kind) => boolean | string;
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
  await lockConfiguration(call.db, call.member.tenantId);
  // Compiling many templates leaves the transaction idle.
  await call.db.execute(sql`set local idle_in_transaction_session_timeout = '2min'`);
  const made: (Change & { kind: Kind })[] = [];

  async function writeKind<K extends Kind>(kind: K, specs: Spec<K>[]): Promise<void> {
    const { role } = kinds[kind];
    const names = new Set<string>();
    for (const { name } of specs) {
      if (names.has(name)) throw new Refusal('invalid', `Two ${kind} are named ${name}.`);
      names.add(name);
    }
    const doomed = deletes?.(kind);
    const unwanted = doomed
      ? (await listEntries(call, kind)).filter(({ name }) => !names.has(name) && (doomed === true || doomed === name))
      : [];
    if (specs.length + unwanted.length > 0) requireRole(call.member, role, `apply or delete ${kind}`);

    for await (const change of shelfOf(kind).put(call, specs)) made.push({ kind, ...change });
    for (const { name, version } of unwanted) {
      await shelfOf(kind).remove(call, name);
      made.push({ kind, name, action: 'delete', version });
    }
  }

  for (const kind of kindNames) await writeKind(kind, configuration[kind] ?? []);
  const { tenantId } = call.member;
  if (made.some(({ kind }) => (policyKinds as Kind[]).includes(kind))) await announcePolicy(call.db, tenantId);
  const [catalogue, policy] = [await readCatalogue(call), await readPolicy(call.db, tenantId)];
  const changed = new Set(made.map(({ kind, name }) => `${kind}/${name}`));
  const named = new Set(kindNames.flatMap((kind) => configuration[kind]?.map(({ name }) => `${kind}/${name}`) ?? []));
  await checkReferences(call, catalogue.library, policy, changed);
  const requests = new Requests(call, await readApprovalPolicies(call.db, tenantId), catalogue.library);
  await requests.forCaps({ changed, named });
  await requests.forParts({ changed, named });
  const revised = await reviseRules(call, configuration, catalogue, policy, requests);
  await checkGuaranteedTenants(call, configuration.providers ?? []);
  await checkEarlierRules(call, configuration.audiences ?? []);
  for (const { kind, name, action } of made) {
    // A rule's latest version was checked above, when it was pinned again.
    const rule =
      kind === 'templates' &&
      action === 'delete' &&
      (await ruleThatUses(call.db, tenantId, { key: `${kind}/${name}` }));
    if (rule) throw new Refusal('conflict', `template ${name}: an approved version of the rule ${rule} still uses it.`);
  }
  const changes = made.map((change) => ({ ...change, kind: kinds[change.kind].singular }));
  return { changes: [...changes, ...revised], approvals: requests.made };
}
