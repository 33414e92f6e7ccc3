// What a vendor says of one day, against what it says elsewhere and what Fanfare saw.
import type { Summary } from '../../schema/operations/receipts.ts';
import type { FindingKind } from '../../schema/words.ts';

/** Messages at midnight, test sends and alerts make small differences. */
const SLACK = { messages: 20, share: 0.005 };
/** Rates say nothing of fewer messages. */
const ENOUGH = 1000;
const STEPS = ['delivered', 'bounced', 'undelivered', 'opened', 'clicked', 'complained'] as const;

export interface Evidence {
  /** Its receipts have had their time to come. */
  isRipe: boolean;
  summary?: Summary;
  /** Messages, by outcome and by step of their receipts. */
  count(step: string): number;
  /** The same without direct messages, of which nearly all may be opened. */
  countInBulk(step: string): number;
  cost: number;
  /** Sent, and nothing says what became of them. Zero for a provider that promises no receipts. */
  unanswered: number;
  /** It promises a receipt for every message. */
  confirms: boolean;
  strays: number;
  sentinels: { claimed: number; lost: number };
}

function exceeds(more: number | undefined, less: number | undefined): boolean {
  return more !== undefined && less !== undefined && more - less > Math.max(SLACK.messages, less * SLACK.share);
}

function percent(part: number, whole: number): string {
  return `${((100 * part) / whole).toFixed(1)}%`;
}

const checks: Record<Exclude<FindingKind, 'no-summary'>, (evidence: Evidence) => (string | false | undefined)[]> = {
  'summary-differs': ({ isRipe, confirms, summary = {}, count }) =>
    STEPS.map((step) => {
      const [said, detailed] = [
        summary[step],
        count(`vendor-${step}`) || (confirms && step === 'delivered' ? 0 : undefined),
      ];
      return (
        isRipe &&
        (exceeds(said, detailed) || exceeds(detailed, said)) &&
        `its summary has ${said} ${step}, and its receipts ${detailed}`
      );
    }),

  'ledger-differs': ({ isRipe, summary: { sent } = {}, strays, count }) => [
    // We never learnt the vendor's id for an unknown one.
    exceeds(count('sent') + strays, count('sent') + count('unknown')) &&
      `it reports on ${strays} messages that Fanfare didn't send through it`,
    (exceeds(sent, count('sent') + count('unknown')) || (isRipe && exceeds(count('sent'), sent))) &&
      `its summary has ${sent} sent, and the ledger ${count('sent')}`,
  ],

  overbilled: ({ summary: { billed, cost: charged } = {}, count, cost }) => {
    const most = count('sent') + count('unknown');
    const inMessages = charged !== undefined && cost > 0 ? (charged / cost) * most : undefined;
    return [
      exceeds(billed, most) && `it bills ${billed} messages, and at most ${most} left`,
      exceeds(inMessages, most) && `it charges ${charged}, and by its prices they cost ${cost}`,
    ];
  },

  'impossible-funnel': ({ isRipe, summary = {}, count }) => {
    const detailed: Summary = Object.fromEntries(STEPS.map((step) => [step, count(`vendor-${step}`) || undefined]));
    const pairs = [
      ['delivered', 'sent'],
      ['opened', 'delivered'],
      ['clicked', 'delivered'],
    ] as const;
    const faults = (source: string, totals: Summary) =>
      pairs.map(
        ([later, earlier]) =>
          exceeds(totals[later], totals[earlier]) &&
          `its ${source} ${totals[later]} ${later} of ${totals[earlier]} ${earlier}`,
      );
    return [
      ...faults('summary has', { sent: count('sent') + count('unknown'), ...summary }),
      ...(isRipe ? faults('receipts have', detailed) : []),
    ];
  },

  'implausible-rate': ({ isRipe, countInBulk: count }) => {
    const [sent, lost] = [count('sent'), count('vendor-bounced') + count('vendor-undelivered')];
    const rates = [
      [count('vendor-opened'), 0.95, 'opened'],
      [count('vendor-clicked'), 0.6, 'clicked'],
      [lost, 0.5, 'bounced or were not delivered'],
    ] as const;
    return rates.map(
      ([part, most, verb]) =>
        isRipe && sent >= ENOUGH && part > most * sent && `it says that ${percent(part, sent)} ${verb}`,
    );
  },

  'sentinels-lost': ({ sentinels: { claimed, lost } }) => [
    lost > 0 &&
      lost >= claimed * SLACK.share &&
      `${lost} of ${claimed} sentinel messages that it reported delivered were never seen (${percent(lost, claimed)})`,
  ],

  'clicks-inflated': ({ count }) => {
    const [seen, unseen] = [count('click-seen'), count('click-unseen')];
    // A vendor's redirect may be followed without ours, by a scanner or somebody who gives up.
    return [
      unseen > Math.max(SLACK.messages, 0.1 * seen) &&
        `it reports clicks on ${seen + unseen} tracked messages, and Fanfare saw them on ${seen}`,
    ];
  },

  'receipts-missing': ({ isRipe, unanswered, count }) => [
    isRipe &&
      unanswered > Math.max(SLACK.messages, 0.02 * count('sent')) &&
      `${unanswered} of ${count('sent')} messages have no receipt that says what became of them`,
  ],
};

export function findFaults(evidence: Evidence): { kind: FindingKind; text: string }[] {
  return Object.entries(checks).flatMap(([kind, check]) => {
    const text = check(evidence).filter(Boolean).join('; ');
    return text ? { kind: kind as FindingKind, text } : [];
  });
}
