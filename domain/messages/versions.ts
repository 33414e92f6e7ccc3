import type { Db } from '../../infra/clients/postgres.ts';
import type { Channel } from '../../schema/words.ts';
import { variantsOf } from '../rules/content.ts';
import { type LoadedRule, loadRule } from '../rules/loading.ts';
import { legOn } from '../rules/sends.ts';
import { variantName } from '../rules/variant-labels.ts';

export interface MessageVersion {
  version: number;
  /** Such as `sale@3`. */
  template: string | null;
}

/** A message stores its rule's version and its variant. Returns a function that tells what those stand for. */
export async function versionReader(
  db: Db,
  versionIds: string[],
  known = new Map<string, LoadedRule>(),
): Promise<(versionId: string, channel: Channel, variant: string | null) => MessageVersion> {
  for (const id of versionIds) if (!known.has(id)) known.set(id, await loadRule(db, id));
  return (versionId, channel, variant) => {
    const { version, spec, library } = known.get(versionId) as LoadedRule;
    const send = legOn(spec, channel);
    const template = send && variantsOf(send).find(({ name }) => name === variantName(variant))?.template;
    return {
      version,
      template: typeof template === 'string' ? `${template}@${library('templates', template).version}` : null,
    };
  };
}
