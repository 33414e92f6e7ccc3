import { Refusal } from '../../schema/operations/refusal.ts';
import { http } from './http/index.ts';
import { inbox } from './inbox/index.ts';
import type { ProviderType } from './provider.ts';
import { smtp } from './smtp/index.ts';

const types = new Map<string, ProviderType>(Object.entries({ http, inbox, smtp }));

export function providerType(name: string): ProviderType {
  const type = types.get(name);
  if (!type) throw new Refusal('invalid', `there is no type ${name}. The types are: ${[...types.keys()].join(', ')}.`);
  return type;
}
