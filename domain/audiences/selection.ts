// From what an audience says to its rows.
import type { Platform } from '../../infra/platform.ts';
import type { Spec } from '../../schema/operations/kinds.ts';
import { Refusal } from '../../schema/operations/refusal.ts';
import type { AudiencePart } from '../../schema/operations/specs/audience.ts';
import type { Library } from '../configuration/library.ts';
import { countSegment, readSegment, type Segment } from '../contacts/segments.ts';
import { localDate } from '../policy/zones.ts';
import { combine, type Source } from './combine.ts';
import { getFile, readFile } from './files.ts';
import type { Market } from './markets.ts';
import { recipientsOf } from './recipients.ts';

const MAX_DEPTH = 5;
const MAX_PARTS = 200;

export type Audience = Spec<'audiences'>;

export interface Selection {
  platform: Platform;
  tenantId: string;
  library: Library;
  /** The send time. Date tests count from its day, in the audience's zone or else this one. */
  at: number;
  zone: string;
  /** The attributes that a segment's rows must carry. */
  attributes: string[];
  /** The rule's, whose countries hold for their rows' phone numbers. */
  markets?: Market[];
  /** The files that the audience's service gave. */
  answer?: string[];
  /** Where a plan's own audience is made. That waits for the tasks that it names. */
  planId?: string;
  /** These rows will be left out, so one that may yet be sent counts as sent. */
  excluding?: boolean;
  /** Narrows segments to one contact. */
  contactId?: string;
}

function isCombined({ include, exclude }: Audience): boolean {
  return Boolean(include?.length || exclude?.length);
}

/** The file that is the whole audience as it stands, if there is one. */
export function plainFile(audience: Audience): string | undefined {
  return isCombined(audience) ? undefined : audience.file;
}

/** The audience and all that it names, however deep. Refuses one that can't be made. */
export function audiencesIn(root: Audience, library: Library): Audience[] {
  const found: Audience[] = [];
  function visit(audience: Audience, outer: string[]): void {
    const { name, file, segment, service, include = [], exclude = [] } = audience;
    const own = [file, segment, service].filter(Boolean).length;
    const faults: [unknown, string][] = [
      [own > 1 || own + include.length === 0, 'needs one of file, segment and service, or include'],
      [outer.includes(name), 'includes or excludes itself'],
      [outer.length > 0 && service, "comes from a service, so another can't include or exclude it"],
      [
        outer.length > MAX_DEPTH || found.push(audience) > MAX_PARTS,
        `is more than ${MAX_DEPTH} deep, or one of over ${MAX_PARTS} parts`,
      ],
    ];
    const fault = faults.find(([applies]) => applies);
    if (fault) throw new Refusal('invalid', `${outer.length > 0 ? `the audience ${name}` : 'it'} ${fault[1]}.`);
    for (const part of [...include, ...exclude]) {
      if (typeof part === 'string') visit(library('audiences', part).spec, [...outer, name]);
    }
  }
  visit(root, []);
  return found;
}

export function segmentOf(
  { tenantId, at, zone, contactId }: Selection,
  { segment, timeZone }: Audience,
): Segment | undefined {
  return segment && { tenantId, contactId, condition: segment, today: localDate(at, timeZone ?? zone) };
}

/** Reads no row until its pages are asked for. */
export async function openAudience(selection: Selection, audience: Audience, outer?: Audience): Promise<Source> {
  const { platform, tenantId, library } = selection;
  const inherited = {
    ...audience,
    country: audience.country ?? outer?.country,
    timeZone: audience.timeZone ?? outer?.timeZone,
  };
  const label = { name: `the audience ${audience.name}`, country: inherited.country };

  const sources: Source[] = [];
  const segment = segmentOf(selection, inherited);
  if (segment) sources.push({ ...label, ...readSegment(platform, segment, selection.attributes) });
  for (const id of audience.service ? (selection.answer ?? []) : audience.file ? [audience.file] : []) {
    sources.push({ ...label, ...readFile(platform.store, await getFile(platform.db, tenantId, id)) });
  }
  if (sources.length === 1 && !isCombined(audience)) return sources[0] as Source;

  async function open(parts: AudiencePart[] = [], excluding: boolean): Promise<Source[]> {
    const opened: Source[] = [];
    const within = excluding ? { ...selection, attributes: [], excluding: !selection.excluding } : selection;
    for (const part of parts) {
      if (typeof part === 'string') opened.push(await openAudience(within, library('audiences', part).spec, inherited));
      else opened.push(...(await recipientsOf(within, part)));
    }
    return opened;
  }
  sources.push(...(await open(audience.include, false)));
  return {
    name: label.name,
    ...combine(sources, await open(audience.exclude, true), selection.markets),
    isNormalised: true,
  };
}

/** The country of the phone numbers in a market's rows. */
export function countryIn({ country, isNormalised }: Source, market?: Market): string | undefined {
  return isNormalised ? undefined : (market?.country ?? country);
}

/** The number of rows, where that is known without reading them. */
export async function quickCount(selection: Selection, audience: Audience): Promise<number | undefined> {
  const { platform, tenantId } = selection;
  const segment = segmentOf(selection, audience);
  if (isCombined(audience) || audience.service) return undefined;
  return segment
    ? countSegment(platform.reports, segment)
    : (await getFile(platform.db, tenantId, audience.file as string)).rows;
}
