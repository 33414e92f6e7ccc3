import type { Pins } from '../../schema/db/configuration.ts';
import type { Spec } from '../../schema/operations/kinds.ts';
import { Refusal } from '../../schema/operations/refusal.ts';
import type { Call } from '../access/call.ts';
import { audiencesIn } from '../audiences/selection.ts';
import { latestVersions } from '../configuration/definitions.ts';
import { forChannel, type Library, latestLibrary, versionsUsed } from '../configuration/library.ts';
import { type Account, grantedAccounts } from '../providers/accounts.ts';
import { snippetsOf } from '../templates/snippets.ts';
import { contentOf, senderIn, variantsOf } from './content.ts';

/** All that a tenant's rules can name. */
export interface Catalogue {
  library: Library;
  providers: Map<string, Account>;
  topics: Map<string, unknown>;
}

export async function readCatalogue({ db, member: { tenantId } }: Call): Promise<Catalogue> {
  return {
    library: await latestLibrary(db, tenantId),
    providers: new Map((await grantedAccounts(db, tenantId)).map((account) => [account.name, account])),
    topics: await latestVersions(db, tenantId, 'topics'),
  };
}

export function findProvider(
  { providers }: Catalogue,
  { channel, provider: name, sender }: Spec<'rules'>['send'][number],
): Account {
  const provider = providers.get(name);
  if (!provider) throw new Refusal('invalid', `it needs the provider ${name}, which would not exist.`);
  if (forChannel('provider', provider, channel).spec.from || sender || channel !== 'email') return provider;
  throw new Refusal('invalid', `email needs a From address: name a sender, or give ${name} a from.`);
}

export function pin(rule: Spec<'rules'>, catalogue: Catalogue): Pins {
  const providers: Pins['providers'] = {};
  const versions = versionsUsed(catalogue.library, (library) => {
    const scene = rule.scene ? library('scenes', rule.scene).spec : undefined;
    const topic = rule.topic ?? scene?.topic;
    if (topic && !catalogue.topics.has(topic))
      throw new Refusal('invalid', `it needs the topic ${topic}, which would not exist.`);
    for (const send of rule.send) {
      for (const market of rule.markets ?? [undefined]) {
        const sender = senderIn(send, library, market);
        if (sender) library('senders', sender);
        providers[send.channel] = findProvider(catalogue, { ...send, sender }).id;
      }
      for (const variant of variantsOf(send)) snippetsOf(contentOf(variant, send.channel, library), library);
    }
    audiencesIn(library('audiences', rule.audience).spec, library);
  });
  return { providers, versions };
}
