import { Refusal } from '../../schema/operations/refusal.ts';
import type { InlineTemplate, Variable, Wording } from '../../schema/operations/specs/template.ts';
import type { Channel } from '../../schema/words.ts';
import { type Footer, withHtmlFooter, withOptOutLine, withTextFooter } from './footer.ts';
import { broader, fallbackChain, firstIn, languageKey } from './languages.ts';
import { type CompiledText, compileText, join, type Placeholders, type Text } from './liquid.ts';
import { toHtml } from './markup.ts';
import { derivePlainText } from './plain-text.ts';
import { type Expansion, expand, snippetsOf } from './snippets.ts';
import { addUtm } from './utm.ts';
import { applyVariables, checkConstants } from './variables.ts';

const DEFAULT_MAX_SEGMENTS = 10;

export interface Content {
  subject?: Text;
  html?: Text;
  text: Text;
  /** What the HTML shows, where that is asked for and the text part is written apart from it. */
  shown?: Text;
}

export interface CompiledTemplate {
  /** Changes the placeholders. Throws a MissingPlaceholder, or Liquid's own error. */
  render(placeholders: Placeholders, language?: string, shownToo?: boolean): Content;
  /** The placeholders without which some language can't be rendered. */
  required: string[];
  used: Set<string>;
  variables: [string, Variable][];
  /** The template's own words, in all its languages. */
  ownText: string[];
  maxSegments: number;
}

export interface Setting extends Omit<Expansion, 'languages'> {
  channel: Channel;
  /** Only a marketing message has one. */
  footer?: Footer;
}

interface Parts {
  subject?: CompiledText;
  html?: CompiledText;
  text: CompiledText;
  shown?: CompiledText;
}

export async function compileTemplate(template: InlineTemplate, setting: Setting): Promise<CompiledTemplate> {
  checkShape(template, setting.channel);
  const variables = Object.entries(template.variables ?? {});
  checkConstants(variables);

  const named = [template, ...snippetsOf(template, setting.library)].flatMap(({ languages }) =>
    Object.keys(languages ?? {}),
  );
  const byLanguage = new Map<string, Parts>();
  for (const language of ['', template.language ?? '', ...named, ...Object.keys(template.fallbacks ?? {})].map(
    languageKey,
  )) {
    if (!byLanguage.has(language)) byLanguage.set(language, await compileLanguage(template, setting, language));
  }
  const base = byLanguage.get('') as Parts;
  const partsFor = (language: string): Parts => byLanguage.get(language) ?? partsFor(broader(language));

  const texts = [...byLanguage.values()].flatMap(({ subject, html, text }) => [subject ?? [], html ?? [], text].flat());
  return {
    render(placeholders, language, shownToo) {
      const { subject, html, text, shown } =
        language && byLanguage.size > 1 ? partsFor(languageKey(language.slice(0, 40))) : base;
      applyVariables(variables, placeholders);
      return {
        subject: subject?.render(placeholders),
        html: html?.render(placeholders),
        text: text.render(placeholders),
        shown: shownToo ? shown?.render(placeholders) : undefined,
      };
    },
    required: [
      ...texts.flatMap(({ required }) => required).filter((name) => !Object.hasOwn(template.variables ?? {}, name)),
      ...variables.filter(([, variable]) => variable.required && variable.default === undefined).map(([name]) => name),
    ],
    used: new Set([...texts.flatMap(({ used }) => used), ...variables.map(([name]) => name)]),
    variables,
    ownText: [...byLanguage.values()].flatMap(({ subject, text, shown }) =>
      [subject, text, shown].flatMap((part) => part?.ownText ?? []),
    ),
    maxSegments: template.maxSegments ?? DEFAULT_MAX_SEGMENTS,
  };
}

/** A value can't end the subject's header and start another. */
export function subjectOf({ subject }: Content): string | undefined {
  return (
    subject &&
    join(subject)
      .replace(/[\p{Cc}\u2028\u2029]+/gu, ' ')
      .trim()
  );
}

function hasBody({ html, mjml, text }: Wording = {}): boolean {
  return Boolean(html ?? mjml ?? text);
}

function checkShape(template: InlineTemplate, channel: Channel): void {
  const wordings = [template, ...Object.values(template.languages ?? {})];
  const faults: Record<Channel, [boolean, string][]> = {
    email: [
      [!template.subject || !hasBody(template), 'an email template needs a subject, and html, mjml or text'],
      [wordings.some(({ html, mjml }) => html && mjml), 'it takes html or mjml, not both'],
    ],
    sms: [
      [
        !template.text || wordings.some(({ subject, html, mjml }) => subject ?? html ?? mjml),
        'an SMS template has text, and no subject, html or mjml',
      ],
    ],
    inbox: [
      [
        !template.text || wordings.some(({ html, mjml }) => html ?? mjml),
        'an inbox template has text and may have a subject, but no html or mjml',
      ],
    ],
  };
  const segments: [boolean, string] = [
    channel !== 'sms' && template.maxSegments !== undefined,
    'maxSegments is only for SMS',
  ];
  const fault = [...faults[channel], segments].find(([found]) => found);
  if (fault) throw new Refusal('invalid', `${fault[1]}.`);
}

async function compileLanguage(template: InlineTemplate, setting: Setting, language: string): Promise<Parts> {
  const { footer, channel } = setting;
  const languages = fallbackChain(language, template);
  const own = languageKey(template.language ?? '');
  const wordings = [
    ...languages.flatMap((one) => [firstIn([one], template.languages) ?? [], one === own ? template : []].flat()),
    template,
  ];
  const body = wordings.find(hasBody) as Wording;
  function expanded(source: string, kind: 'html' | 'plain'): string {
    const whole = expand(source, kind, { ...setting, languages });
    const [, name] =
      /\b(?:assign|capture|increment|decrement)\s+["']?(unsubscribe_url|postal_address)\b/.exec(whole) ?? [];
    if (name) throw new Refusal('invalid', `it sets ${name}, which is Fanfare's to fill.`);
    return whole;
  }

  const plain = body.text && addUtm(expanded(body.text, 'plain'), 'plain', template.utm);
  const withFooter = channel === 'email' ? withTextFooter : withOptOutLine;
  const text = plain ? compileText(footer ? withFooter(plain, footer, languages) : plain, 'plain') : undefined;
  const heading = wordings.find((wording) => wording.subject)?.subject;
  const subject = heading ? compileText(expanded(heading, 'plain'), 'plain') : undefined;
  const markup = body.html ?? body.mjml;
  if (!markup) return { subject, text: text as CompiledText };
  const inlined = addUtm(await toHtml(expanded(markup, 'html'), body.mjml ? 'mjml' : 'html'), 'html', template.utm);
  const source = footer ? withHtmlFooter(inlined, footer, languages) : inlined;
  const html = compileText(source, 'html');
  const derived = derivePlainText(source, html);
  return { subject, html, text: text ?? derived, shown: text && derived };
}
