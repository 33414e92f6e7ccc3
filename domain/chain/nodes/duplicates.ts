import { sql } from 'drizzle-orm';
import { legOn } from '../../rules/sends.ts';
import { type ChainNode, verdictsOf } from '../node.ts';

/** Two rows with different phone numbers may share the email address that they fall back to, and a row may have a sentinel's. The first to come has it. */
export const duplicates: ChainNode = {
  name: 'duplicates',
  optional: false,
  whenDown: 'defer',
  async run({ platform, job, simulated }, all) {
    // Each direct message is an occasion of its own.
    if (simulated || job.direct) return new Map();
    const { sentinels } = job;
    const messages = legOn(job.rule, job.channel)?.source
      ? all
      : sentinels
        ? all.filter(({ address }) => sentinels.has(address))
        : [];
    if (messages.length === 0) return new Map();
    const [addresses, lines] = [
      messages.map(({ address }) => `${job.channel} ${address}`),
      messages.map(({ line }) => line),
    ];
    const { rows } = await platform.db.execute<{ line: number; first: number }>(sql`
      with given as (select md5(address)::uuid as hash, line from unnest(${sql.param(addresses)}::text[], ${sql.param(lines)}::int[]) g(address, line)),
        held as (
          insert into fallback_addresses select ${job.planId}, hash, min(line) from given group by hash order by hash
          on conflict (plan_id, hash) do update set line = fallback_addresses.line returning hash, line)
      select given.line, held.line as first from given join held using (hash) where given.line <> held.line`);
    const firsts = new Map(rows.map(({ line, first }) => [line, first]));
    return verdictsOf(messages, ({ line }) =>
      firsts.has(line)
        ? {
            outcome: 'skipped',
            reason: 'duplicate',
            detail: `line ${line}: the same address as line ${firsts.get(line)}`,
          }
        : undefined,
    );
  },
};
