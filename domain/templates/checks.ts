import { Refusal } from '../../schema/operations/refusal.ts';
import type { Policy } from '../policy/policy.ts';
import type { CompiledTemplate } from './template.ts';

export function checkWords({ ownText }: CompiledTemplate, lists: ReturnType<Policy['wordLists']>): void {
  for (const { name, markets, finder } of lists) {
    const word = ownText.map((text) => finder.find(text)).find(Boolean);
    const advice = markets ? ` in ${markets.join(', ')}. If it isn't sent there, name its own markets` : '';
    if (word) throw new Refusal('invalid', `it holds "${word}", which the list ${name} blocks${advice}.`);
  }
}
