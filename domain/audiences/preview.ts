import type { CheckedInput, Output } from '../../schema/operations/index.ts';
import { Refusal } from '../../schema/operations/refusal.ts';
import { testsOf } from '../../schema/operations/specs/condition.ts';
import type { Call } from '../access/call.ts';
import { latestVersions } from '../configuration/definitions.ts';
import { latestLibrary } from '../configuration/library.ts';
import { segmentWarnings } from '../contacts/segments.ts';
import { checkZone } from '../policy/zones.ts';
import { readGrants, requireGrantedTags } from '../tenants/grants.ts';
import { checkCountry } from './check.ts';
import { type Audience, audiencesIn, openAudience, quickCount, type Selection, segmentOf } from './selection.ts';
import { withLastAnswer } from './service.ts';

const SAMPLE_ROWS = 10;

export function checkAudienceFields({ country, timeZone }: Audience): void {
  checkCountry(country);
  checkZone(timeZone);
}

export async function previewAudience(
  call: Call,
  { name, ...given }: CheckedInput<'audiences.preview'>,
): Promise<Output<'audiences.preview'>> {
  const { tenantId } = call.member;
  const saved = name ? (await latestVersions(call.db, tenantId, 'audiences')).get(name)?.spec : undefined;
  if (name && !saved) throw new Refusal('not-found', `There is no audience named ${name}.`);
  const audience: Audience = { name: '(unsaved)', ...saved, ...given };
  checkAudienceFields(audience);
  requireGrantedTags(await readGrants(call.db, tenantId), audience.segment);

  const library = await latestLibrary(call.db, tenantId);
  const tests = audiencesIn(audience, library).flatMap(({ segment }) => (segment ? testsOf(segment) : []));
  const attributes = tests.flatMap((test) => ('field' in test ? test.field : []));
  const selection = await withLastAnswer(
    { platform: call, tenantId, library, at: Date.now(), zone: 'UTC', attributes },
    audience,
  );
  const [found, warnings] = await Promise.all([survey(selection, audience), audienceWarnings(selection, audience)]);
  return { ...found, warnings };
}

async function survey(
  selection: Selection,
  audience: Audience,
): Promise<Omit<Output<'audiences.preview'>, 'warnings'>> {
  const known = await quickCount(selection, audience);
  const { columns, pages } = await openAudience(selection, audience);
  const sample: Record<string, string>[] = [];
  let count = 0;
  for await (const rows of known === 0 ? [] : pages) {
    count += rows.length;
    for (const [, values] of rows.slice(0, SAMPLE_ROWS - sample.length)) {
      sample.push(Object.fromEntries(columns.flatMap((column, at) => (values[at] ? [[column, values[at]]] : []))));
    }
    if (known !== undefined && sample.length === SAMPLE_ROWS) break;
  }
  return { count: known ?? count, sample };
}

export async function audienceWarnings(selection: Selection, root: Audience): Promise<string[]> {
  const warnings: string[] = [];
  for (const audience of audiencesIn(root, selection.library)) {
    const segment = segmentOf(selection, audience);
    if (segment) warnings.push(...(await segmentWarnings(selection.platform.reports, segment)));
  }
  return [...new Set(warnings)];
}
