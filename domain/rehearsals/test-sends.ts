// A test goes straight to the provider. It is the one message that nobody has approved, so it is
// marked, few, audited, and still kept from everybody who is suppressed.
import { randomUUID } from 'node:crypto';
import type { CheckedInput, Output } from '../../schema/operations/index.ts';
import { Refusal } from '../../schema/operations/refusal.ts';
import type { Call } from '../access/call.ts';
import { spend } from '../access/throttle.ts';
import { normaliseOrRefuse } from '../audiences/addresses.ts';
import { judge } from '../chain/chain.ts';
import { holdOn } from '../chain/holds.ts';
import { grants } from '../chain/nodes/grants.ts';
import { optOuts } from '../chain/nodes/opt-outs.ts';
import { connectAccount } from '../providers/accounts.ts';
import { sendStraight } from '../providers/straight.ts';
import { fingerprint } from '../suppressions/fingerprints.ts';
import type { Content } from '../templates/template.ts';
import { renderPreview } from './preview.ts';

const MARK = '[Test] ';
const AN_HOUR = { keyPrefix: 'tests', points: 100, duration: 3600, message: 'A tenant can send 100 tests an hour.' };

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
    content: marked(message.untracked ?? (message.content as Content)),
    unsubscribeUrl: message.unsubscribeUrl,
  };
  const connection = connectAccount(call, provider);
  try {
    for (const { address } of allowed) {
      const result = await sendStraight(call, provider, connection, { ...outgoing, id: randomUUID(), to: address });
      if (result.kind === 'sent') results.push({ to: address, outcome: 'sent' });
      else
        results.push({ to: address, outcome: result.kind === 'doubt' ? 'unknown' : 'failed', detail: result.detail });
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
