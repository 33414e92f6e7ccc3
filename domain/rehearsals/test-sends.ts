// A test goes straight to the provider. It is the one message that nobody has approved, so it is
// marked, few, audited, and still kept from everybody who is suppressed.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { CheckedInput, Output } from '../../schema/operations/index.ts';
import { Refusal } from '../../schema/operations/refusal.ts';
import type { Call } from '../access/call.ts';
import { spend } from '../access/throttle.ts';
import { normaliseOrRefuse } from '../audiences/addresses.ts';
import { judge } from '../chain/chain.ts';
import { holdOn } from '../chain/holds.ts';
import { grants } from '../chain/nodes/grants.ts';
import { optOuts } from '../chain/nodes/opt-outs.ts';
import { type Account, connectAccount } from '../providers/accounts.ts';
import { fingerprint } from '../suppressions/fingerprints.ts';
import type { Content } from '../templates/template.ts';
import { createRateLimit } from '../traffic/rate-limit.ts';
import { renderPreview } from './preview.ts';

const MARK = '[Test] ';
const AN_HOUR = { keyPrefix: 'tests', points: 100, duration: 3600, message: 'A tenant can send 100 tests an hour.' };
const TOKEN_WITHIN_MS = 10_000;

type Result = Output<'templates.test'>['results'][number];

export async function sendTest(
  call: Call,
  { to, ...input }: CheckedInput<'templates.test'>,
): Promise<Output<'templates.test'>> {
  const { pass, message, provider } = await renderPreview(call, input);
  if (!provider) throw new Refusal('invalid', 'Name a provider, or a rule that has one for this channel.');
  const addresses = [...new Set(to.map((typed) => normaliseOrRefuse(pass.job.channel, typed)))];
  const held = await holdOn(call.db, call.member.tenantId, provider.id);
  if (held) throw new Refusal('conflict', `The platform operator holds ${held}.`);
  await spend(call.redis, AN_HOUR, call.member.tenantId, addresses.length);

  const results: Result[] = [];
  // Whatever the scene says, a test is not a message that its reader needs.
  const asMarketing = { ...pass, job: { ...pass.job, transactional: false } };
  const allowed = await judge(
    asMarketing,
    [grants, optOuts],
    addresses.map((address) => ({ ...message, address })),
    ({ address }, verdict) => {
      if ('reason' in verdict) results.push({ to: address, outcome: 'skipped', detail: verdict.reason });
    },
  );

  const { from = provider.spec.from, replyTo } = pass.job.sender ?? {};
  const outgoing = {
    tenantId: call.member.tenantId,
    from,
    replyTo,
    content: marked(message.content as Content),
    unsubscribeUrl: message.unsubscribeUrl,
  };
  const connection = connectAccount(call, provider);
  try {
    for (const { address } of allowed) {
      const [result] = (await takeToken(call, provider))
        ? await connection.send([{ ...outgoing, id: randomUUID(), to: address }])
        : [{ kind: 'throttle', detail: "the provider's rate is used up" } as const];
      if (result?.kind === 'sent') results.push({ to: address, outcome: 'sent' });
      else
        results.push({ to: address, outcome: result?.kind === 'doubt' ? 'unknown' : 'failed', detail: result?.detail });
    }
  } finally {
    await connection.close();
  }
  if (results.every(({ outcome }) => outcome === 'skipped' || outcome === 'failed')) {
    throw new Refusal(
      'conflict',
      `Nothing was sent. ${results.map(({ to, detail }) => `${to}: ${detail}`).join('; ')}`,
    );
  }
  return { results, fingerprints: addresses.map(fingerprint) };
}

function marked(content: Content): Content {
  const part = content.subject ? 'subject' : 'text';
  const text = content.subject ?? content.text;
  return { ...content, [part]: { ...text, pieces: [MARK, ...text.pieces] } };
}

async function takeToken({ redis }: Call, { id, spec: { rate } }: Account): Promise<boolean> {
  if (!rate) return true;
  const limit = createRateLimit(redis, id, rate);
  for (const deadline = Date.now() + TOKEN_WITHIN_MS; Date.now() < deadline; ) {
    const { granted, waitMs } = await limit.take([1]);
    if (granted > 0) return true;
    await sleep(Math.min(waitMs, deadline - Date.now()));
  }
  return false;
}
