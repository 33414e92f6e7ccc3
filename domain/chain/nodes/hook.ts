import { z } from 'zod';
import { toMilliseconds } from '../../../schema/duration.ts';
import { check } from '../../../schema/operations/refusal.ts';
import { scalar } from '../../../schema/operations/specs/fields.ts';
import type { Hook } from '../../../schema/operations/specs/rule.ts';
import { readJson } from '../../access/bodies.ts';
import { postSigned } from '../../access/signed-requests.ts';
import { type ChainNode, type Message, type NodeVerdict, type Pass, verdictsOf } from '../node.ts';

const MAX_ANSWER_MEGABYTES = 16;

const answer = z.object({
  messages: z.array(
    z.object({
      id: z.string(),
      skip: z.union([z.string(), z.boolean()]).nullish(),
      placeholders: z.record(z.string(), scalar.nullable()).nullish(),
      variant: z.string().nullish(),
    }),
  ),
});
type Decision = z.output<typeof answer>['messages'][number];

async function ask(
  { platform, job, simulated }: Pass,
  { url, timeout, sends }: Hook,
  messages: Message[],
): Promise<Decision[]> {
  const places = sends.map((name) => [name, job.columns.indexOf(name)] as const);
  const request = {
    rule: job.rule.name,
    task: job.taskId,
    channel: job.channel,
    simulated,
    variants: job.variants.flatMap(({ name, disabled }) => (name && !disabled ? name : [])),
    messages: messages.map(({ id, address, facts, values }) => ({
      id,
      to: address,
      contactId: facts?.contactId,
      placeholders: Object.fromEntries(places.map(([name, at]) => [name, values[at] || undefined])),
    })),
  };
  // The rest of the turn is needed for sending.
  const timeoutMs = Math.min(toMilliseconds(timeout), platform.settings.FANFARE_TURN / 2);
  const { body } = await postSigned(platform, job.tenantId, { url, timeoutMs }, request);
  return check(answer, await readJson(body, MAX_ANSWER_MEGABYTES), 'its answer').messages;
}

/** Asks the rule's own service which rows to skip, and for their placeholders and variants. */
export const hook: ChainNode = {
  name: 'hook',
  optional: true,
  whenDown: 'defer',
  async run(pass, messages) {
    const spec = pass.job.rule.hook;
    if (!spec) return new Map();
    let decisions: Map<string, Decision>;
    try {
      decisions = new Map((await ask(pass, spec, messages)).map((decision) => [decision.id, decision]));
    } catch (err) {
      if (spec.fallback === 'wait') throw err;
      pass.platform.log.warn({ err, task: pass.job.taskId }, `A hook failed, and its fallback is to ${spec.fallback}`);
      const verdict: NodeVerdict = { outcome: 'skipped', reason: 'hook-failed', detail: (err as Error).message };
      return verdictsOf(spec.fallback === 'skip' ? messages : [], () => verdict);
    }

    return verdictsOf(messages, (message) => {
      const { skip, placeholders, variant } = decisions.get(message.id) ?? {};
      if (skip) return { outcome: 'skipped', reason: 'hook', detail: skip === true ? undefined : skip };
      const added = Object.entries(placeholders ?? {}).filter(
        ([name, value]) => spec.adds.includes(name) && (value ?? '') !== '',
      );
      message.added = Object.fromEntries(added.map(([name, value]) => [name, String(value)]));
      message.wantedVariant = variant ?? undefined;
      return undefined;
    });
  },
};
