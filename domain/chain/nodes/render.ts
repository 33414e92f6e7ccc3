import { setImmediate as breathe } from 'node:timers/promises';
import { type View, viewUrl } from '../../messages/view.ts';
import { localDate } from '../../policy/zones.ts';
import type { Variant } from '../../rules/content.ts';
import { unsubscribeUrl } from '../../suppressions/links.ts';
import { MissingPlaceholder } from '../../templates/liquid.ts';
import { InvalidPlaceholder } from '../../templates/variables.ts';
import type { ChainNode, Message, NodeVerdict, Pass } from '../node.ts';
import { placeholdersOf } from '../placeholders.ts';

/** A heavy template must not starve other tenants' batches, or the renewal of leases. */
const MAX_BUSY_MS = 10;
/** Rendering more than a turn can send would be wasted, and would fill the memory. */
const BUDGET_MS = 100;
const NEXT_TURN: NodeVerdict = { deferUntil: 0 };

export const render: ChainNode = {
  name: 'render',
  optional: false,
  whenDown: 'defer',
  async run(pass, messages) {
    const verdicts = new Map<Message, NodeVerdict>();
    const renderOne = renderer(pass);
    let spentMs = 0;
    let busySince = Date.now();
    for (const message of messages) {
      const verdict = spentMs > BUDGET_MS ? NEXT_TURN : renderOne(message);
      if (verdict) verdicts.set(message, verdict);
      const busyMs = Date.now() - busySince;
      if (busyMs < MAX_BUSY_MS) continue;
      spentMs += busyMs;
      await breathe();
      busySince = Date.now();
    }
    return verdicts;
  },
};

function renderer({
  platform,
  job,
  policy,
  batchId,
  startedAt,
  simulated,
  market,
  zone,
}: Pass): (message: Message) => NodeVerdict | undefined {
  const { tenantId, taskId, versionId, channel } = job;
  const sendDate = localDate(startedAt, zone ?? job.ruleZone);
  const marketLanguage = policy.market(market)?.language ?? '';
  const checksWords = policy.wordLists(channel, [market]).length > 0;
  const hasHeader = channel === 'email' && !job.transactional;

  return (message) => {
    const { id: messageId, address, values, added } = message;
    const variant = message.variant as Variant;
    const { used } = variant.compiled;
    const language = message.facts?.language ?? marketLanguage;
    const placeholders = placeholdersOf(job, values, added);
    if (used.has('send_date')) placeholders.send_date = sendDate;
    if (hasHeader || used.has('unsubscribe_url')) {
      message.unsubscribeUrl = unsubscribeUrl(
        platform,
        { tenantId, channel, messageId, address, brand: job.brandOf(values) },
        simulated,
      );
      placeholders.unsubscribe_url = message.unsubscribeUrl;
    }
    if (used.has('view_url')) {
      const view: View = [
        taskId,
        versionId,
        batchId,
        message.index,
        job.variants.findIndex(({ compiled }) => compiled === variant.compiled),
        language,
        { ...added, send_date: sendDate },
      ];
      message.viewUrl = viewUrl(platform, view, simulated);
      placeholders.view_url = message.viewUrl;
    }
    try {
      message.content = variant.compiled.render(placeholders, language, checksWords);
      return undefined;
    } catch (error) {
      if (!(error instanceof MissingPlaceholder))
        return { outcome: 'failed', reason: 'render-error', detail: String(error) };
      const [reason, problem] =
        error instanceof InvalidPlaceholder
          ? ['invalid-placeholder', error.problem]
          : ['missing-placeholder', 'has no value'];
      return { outcome: 'skipped', reason, detail: `line ${message.line}: ${error.name} ${problem}` };
    }
  };
}
