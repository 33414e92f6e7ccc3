import type { Pins } from '../../schema/db/configuration.ts';
import { type Kind, kinds, type Spec } from '../../schema/operations/kinds.ts';
import { Refusal } from '../../schema/operations/refusal.ts';
import type { Call } from '../access/call.ts';
import { addressColumn, addressColumns } from '../audiences/addresses.ts';
import { getFile } from '../audiences/files.ts';
import { latestVersions, type Version } from '../configuration/definitions.ts';
import { type Account, grantedAccounts } from '../providers/accounts.ts';
import { compileTemplate } from '../templates/template.ts';

/** All that a tenant's rules can name. */
export interface Catalogue {
  providers: Map<string, Account>;
  senders: Map<string, Version<'senders'>>;
  audiences: Map<string, Version<'audiences'>>;
  templates: Map<string, Version<'templates'>>;
}

export async function readCatalogue({ db, member: { tenantId } }: Call): Promise<Catalogue> {
  return {
    providers: new Map((await grantedAccounts(db, tenantId)).map((account) => [account.name, account])),
    senders: await latestVersions(db, tenantId, 'senders'),
    audiences: await latestVersions(db, tenantId, 'audiences'),
    templates: await latestVersions(db, tenantId, 'templates'),
  };
}

export function pin(rule: Spec<'rules'>, catalogue: Catalogue): Pins {
  const send = rule.send.map(({ channel, ...names }) => {
    const provider = find('providers', catalogue.providers, names.provider, channel);
    const sender = names.sender ? find('senders', catalogue.senders, names.sender, channel) : undefined;
    if (channel === 'email' && !sender && !provider.spec.from) {
      throw new Refusal('invalid', `email needs a From address: name a sender, or give ${provider.name} a from.`);
    }
    const template = find('templates', catalogue.templates, names.template, channel);
    return { channel, providerId: provider.id, templateVersionId: template.id, senderVersionId: sender?.id ?? null };
  });
  return { audienceVersionId: find('audiences', catalogue.audiences, rule.audience).id, send };
}

/** Refuses a rule under which every row would be skipped. */
export async function checkColumns({ db, member }: Call, rule: Spec<'rules'>, catalogue: Catalogue): Promise<void> {
  const { columns } = await getFile(
    db,
    member.tenantId,
    find('audiences', catalogue.audiences, rule.audience).spec.file,
  );
  const lacks = (column: string, need: string): Refusal =>
    new Refusal(
      'invalid',
      `${need}, but the audience ${rule.audience} has no column ${column}. It has: ${columns.join(', ')}.`,
    );

  for (const { channel, template } of rule.send) {
    if (addressColumn(columns, channel) < 0) throw lacks(addressColumns[channel][0] as string, `it sends ${channel}`);
    const { required } = compileTemplate(find('templates', catalogue.templates, template).spec);
    const missing = required.find((name) => !columns.includes(name));
    if (missing) throw lacks(missing, `the template ${template} needs {{ ${missing} }}`);
  }
}

function find<Entry extends { spec: object }>(
  kind: Kind,
  entries: Map<string, Entry>,
  name: string,
  channel?: string,
): Entry {
  const { singular } = kinds[kind];
  const entry = entries.get(name);
  if (!entry) throw new Refusal('invalid', `it needs the ${singular} ${name}, which would not exist.`);
  if ('channel' in entry.spec && channel && entry.spec.channel !== channel) {
    throw new Refusal('invalid', `the ${singular} ${name} is for ${entry.spec.channel}, not for ${channel}.`);
  }
  return entry;
}
