import { z } from 'zod';
import { text } from '../../schema/operations/operation.ts';
import type { Taken } from '../../schema/operations/receipts.ts';
import { check, type Refusal } from '../../schema/operations/refusal.ts';
import { type ReceiptType, receiptTypes } from '../../schema/words.ts';

const MAX_DETAIL_LENGTH = 300;
const MAX_PROBLEMS = 20;
/** RFC 3463. These say nothing against the address: a full mailbox, a size, a delay, content, protocol or policy. */
const NOT_THE_ADDRESS = /^5\.(2\.[23]|3\.\d+|4\.[67]|[567]\.\d+|1\.[78])$/;
/** And not a part of an IP address. */
const STATUS = /(?<![\d.])[245]\.\d{1,3}\.\d{1,3}(?!\.?\d)/;
const TRY_LATER = /^\s*4\d\d\b/;

/** Beside the public ones: a tracked link was requested, and the person converted, whichever message has the credit. */
export type FactType = ReceiptType | 'fetched' | 'followed';

export interface Receipt {
  id?: string;
  providerId?: string;
  type: FactType;
  /** In epoch milliseconds. */
  at: number;
  /** `machine` for an open or a click, `soft` or `refused` for a bounce, and a conversion's id. */
  mark?: string;
  detail?: string;
  /** Tells the links of one message apart. Only a visit to one of ours has it. */
  link?: number;
  /** In millionths. */
  value?: number;
}

const flag = z.union([z.boolean(), z.stringbool()], 'must be true or false').nullish();
const WITHOUT_ZONE = /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?$/;

function timeOf(given: string | number): number {
  const text = String(given);
  if (/^\d{9,13}(\.\d+)?$/.test(text)) return Math.round(Number(text) * (Number(text) < 1e11 ? 1000 : 1));
  return /^\d{4}-\d\d-\d\d/.test(text) ? Date.parse(WITHOUT_ZONE.test(text) ? `${text}Z` : text) : Number.NaN;
}

const reported = z
  .object({
    id: z.guid("is not a message's id").nullish(),
    providerId: z.union([text(300), z.int()]).nullish(),
    type: z
      .string()
      .toLowerCase()
      .pipe(z.enum(receiptTypes, `must be one of ${receiptTypes.join(', ')}`)),
    at: z
      .union([z.string(), z.number()])
      .transform(timeOf)
      .refine((at) => at > 0, 'must be a time such as 2027-07-05T09:00:00Z, or seconds since 1970')
      .nullish(),
    status: z.union([z.string(), z.number()]).nullish(),
    detail: z.string().nullish(),
    permanent: flag,
    machine: flag,
  })
  .refine(({ id, providerId }) => id ?? providerId, 'needs id or providerId');

/** The status says more than the vendor's label. */
function bounceMark(said: string, permanent?: boolean | null): string | undefined {
  const status = STATUS.exec(said)?.[0];
  if (!status) return permanent === false || TRY_LATER.test(said) ? 'soft' : undefined;
  if (!status.startsWith('5')) return 'soft';
  return NOT_THE_ADDRESS.test(status) ? 'refused' : undefined;
}

export function cleanDetail(text: string): string | undefined {
  return (
    text
      .replace(/[\s\p{Cc}]+/gu, ' ')
      .trim()
      .slice(0, MAX_DETAIL_LENGTH)
      .toWellFormed() || undefined
  );
}

/** Gathers what a vendor reports. A bad entry is counted, and doesn't cost the good ones. */
export class Reading {
  readonly taken: Taken = { accepted: 0, rejected: 0, problems: [] };
  readonly #receipts: Receipt[] = [];
  readonly #now = Date.now();

  add(entry: unknown, place: string): void {
    const { data } = reported.safeParse(entry);
    if (!data) {
      this.reject(() => explain(entry, place));
      return;
    }
    const { id, providerId, type, at, status, detail, permanent, machine } = data;
    const said = `${status ?? ''} ${detail ?? ''}`;
    const byMachine = machine && (type === 'opened' || type === 'clicked') ? 'machine' : undefined;
    this.taken.accepted++;
    this.#receipts.push({
      ...(id ? { id: id.toLowerCase() } : { providerId: String(providerId) }),
      type,
      at: Math.min(at ?? this.#now, this.#now),
      mark: type === 'bounced' ? bounceMark(said, permanent) : byMachine,
      detail: said.length > 1 ? cleanDetail(said) : undefined,
    });
  }

  reject(problem: () => string): void {
    if (this.taken.rejected++ < MAX_PROBLEMS) this.taken.problems.push(problem());
  }

  /** Those added since the last call. */
  take(): Receipt[] {
    return this.#receipts.splice(0);
  }
}

function explain(entry: unknown, place: string): string {
  try {
    check(reported, entry, place);
    return place;
  } catch (error) {
    return (error as Refusal).message.replaceAll('\n', '; ');
  }
}
