import { isDeepStrictEqual } from 'node:util';
import { eq } from 'drizzle-orm';
import { one } from '../../infra/clients/postgres.ts';
import { tenants as tenantTable } from '../../schema/db/access.ts';
import type { VersionedKind } from '../../schema/db/configuration.ts';
import type { Change, Entry, Listing } from '../../schema/operations/configuration.ts';
import { type Kind, kinds, type Spec } from '../../schema/operations/kinds.ts';
import { Refusal } from '../../schema/operations/refusal.ts';
import type { ApprovalKind } from '../../schema/words.ts';
import type { Call } from '../access/call.ts';
import { withdrawApprovals } from '../approvals/requests.ts';
import { setStock } from '../promotions/granting.ts';
import { grantedAccounts, putAccount, revokeAccount } from '../providers/accounts.ts';
import { deleteRule } from '../rules/revisions.ts';
import { dropTable } from '../tables/tables.ts';
import { type ApplySenders, listTenants, putTenant } from '../tenants/tenants.ts';
import { dropWaits } from '../triggers/sinks/waits.ts';
import { entryChecks } from './checks.ts';
import { addVersion, deleteDefinition, type Latest, latestVersions, listDefinitions } from './definitions.ts';
import { about } from './place.ts';

/** How one kind of configuration is kept. */
interface Shelf<K extends Kind> {
  list(call: Call, listing: Listing): Promise<Entry[]>;
  /** Yields only what it changed. */
  put(call: Call, specs: Spec<K>[], applySenders: ApplySenders): AsyncIterable<Omit<Change, 'kind'>> | [];
  remove(call: Call, name: string): Promise<void>;
}

/** What else changes with an entry. */
const afterPut: { [K in VersionedKind]?: (call: Call, spec: Spec<K>) => Promise<void> } = {
  promotions: ({ db, member }, spec) => setStock(db, member.tenantId, spec),
};

const withdrawing =
  (kind: ApprovalKind) =>
  (call: Call, { tenantId, spec }: Latest<VersionedKind>) =>
    withdrawApprovals(call, tenantId, kind, spec.name, `the ${kind} was deleted`);

const afterRemove: { [K in VersionedKind]?: (call: Call, found: Latest<VersionedKind>) => Promise<void> | void } = {
  templates: withdrawing('template'),
  scenes: withdrawing('scene'),
  promotions: ({ db }, { tenantId, spec: { name } }) => setStock(db, tenantId, { name, prizes: [] }),
  tables: (call, { tenantId, definitionId }) =>
    call.afterCommit(({ redis }) => dropTable(redis, tenantId, definitionId)),
  async triggers(call, found) {
    await withdrawing('trigger')(call, found);
    await deleteDefinition(call.db, found.definitionId, { approvedVersion: null });
    await dropWaits(call.db, found.definitionId);
  },
};

function versioned<K extends VersionedKind>(kind: K): Shelf<K> {
  const latest = ({ db, member }: Call) => latestVersions(db, member.tenantId, kind);
  return {
    list: async ({ db, member }, listing) =>
      (await listDefinitions(db, member.tenantId, kind, listing)).map(({ spec, version, approvedVersion }) => ({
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
        await afterPut[kind]?.(call, spec);
        yield { name: spec.name, action: before ? 'update' : 'create', version };
      }
    },
    async remove(call, name) {
      const found = (await latest(call)).get(name);
      if (!found) return;
      await (kind === 'rules' ? deleteRule(call, found.definitionId) : deleteDefinition(call.db, found.definitionId));
      await afterRemove[kind]?.(call, found);
    },
  };
}

const providers: Shelf<'providers'> = {
  list: async ({ db, member }, listing) => {
    const { name } = await one(db.select().from(tenantTable).where(eq(tenantTable.id, member.tenantId)));
    // A tenant doesn't learn who else is there.
    const shown = (shares: object) =>
      Object.fromEntries(Object.entries(shares).filter(([tenant]) => member.operator || tenant === name));
    const entries = (await grantedAccounts(db, member.tenantId)).map(({ spec, version }) => ({
      ...spec,
      deviceTypes: undefined,
      guarantees: spec.guarantees && shown(spec.guarantees),
      templateShares: spec.templateShares && shown(spec.templateShares),
      sentinels: member.operator ? spec.sentinels : undefined,
      version,
    }));
    return pageOf(entries, listing);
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
  list: async (call, listing) => pageOf(await listTenants(call), listing),
  async *put(call, specs, applySenders) {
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

export function shelfOf<K extends Kind>(kind: K): Shelf<K> {
  // Rules are written last, by reviseRules, because a change to anything else can revise them too.
  if (kind === 'rules') return { ...versioned('rules'), put: () => [] };
  return (
    kind === 'providers' ? providers : kind === 'tenants' ? tenants : versioned(kind as VersionedKind)
  ) as Shelf<K>;
}

export function listEntries(call: Call, kind: Kind, listing: Listing = {}): Promise<Entry[]> {
  return shelfOf(kind).list(call, listing);
}

export async function getEntry(call: Call, kind: Kind, name: string): Promise<Entry> {
  const [entry] = await listEntries(call, kind, { name });
  if (!entry) throw new Refusal('not-found', `There is no ${kinds[kind].singular} named ${name}.`);
  return entry;
}

/** For the kinds that only the operator adds to. */
function pageOf(entries: Entry[], { name, search = '', channel, limit, offset = 0 }: Listing): Entry[] {
  return entries
    .filter((entry) => entry.name === (name ?? entry.name) && entry.channel === (channel ?? entry.channel))
    .filter((entry) => entry.name.toLowerCase().includes(search.toLowerCase()))
    .slice(offset, limit && offset + limit);
}
