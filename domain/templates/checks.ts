import { sql } from 'drizzle-orm';
import { Refusal } from '../../schema/operations/refusal.ts';
import { endStates } from '../../schema/words.ts';
import type { Call } from '../access/call.ts';
import type { Policy } from '../policy/policy.ts';
import type { CompiledTemplate } from './template.ts';

export function checkWords({ ownText }: CompiledTemplate, lists: ReturnType<Policy['wordLists']>): void {
  for (const { name, markets, finder } of lists) {
    const word = ownText.map((text) => finder.find(text)).find(Boolean);
    const advice = markets ? ` in ${markets.join(', ')}. If it isn't sent there, name its own markets` : '';
    if (word) throw new Refusal('invalid', `it holds "${word}", which the list ${name} blocks${advice}.`);
  }
}

/** The rule's latest version is checked apart, when it is pinned again. */
export async function refuseIfInUse({ db, member }: Call, template: string): Promise<void> {
  const { rows } = await db.execute<{ name: string }>(sql`
    select d.name from definitions d join versions v on v.definition_id = d.id
    where d.tenant_id = ${member.tenantId} and d.kind = 'rules' and v.pins -> 'versions' ? ${`templates/${template}`}
      and (v.version = d.approved_version
        or v.id in (select version_id from tasks where closed_at is null and state not in ${[...endStates]}))
    limit 1`);
  if (rows[0]) throw new Refusal('conflict', `an approved version of the rule ${rows[0].name} still uses it.`);
}
