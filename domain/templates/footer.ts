// What the law asks of a marketing message is added unless the template shows it to every recipient.
import { Refusal } from '../../schema/operations/refusal.ts';
import { firstIn } from './languages.ts';
import { unconditionalText } from './liquid.ts';

export interface Footer {
  postalAddress?: string;
  optOutLine?: string;
}

const UNSUBSCRIBE = {
  ar: 'إلغاء الاشتراك',
  de: 'Abmelden',
  en: 'Unsubscribe',
  es: 'Darse de baja',
  fr: 'Se désabonner',
  it: 'Annulla iscrizione',
  ja: '配信停止',
  ko: '수신 거부',
  nl: 'Afmelden',
  pl: 'Wypisz się',
  pt: 'Cancelar inscrição',
  sv: 'Avregistrera',
  zh: '退订',
};
const UNSEEN = /<!--.*?(?:-->|$)|<(head|style|script|title)\b.*?(?:<\/\1>|$)/gis;
const LINK = /<a\s(?:[^<>]{0,2000}\s)?href\s*=\s*["']?\{\{ unsubscribe_url \}\}["'\s>]/i;
const ADDRESS = '{{ postal_address }}';
const STYLE = 'margin:24px 0;font:12px/1.5 Arial,sans-serif;color:#666666;text-align:center';

export function withHtmlFooter(source: string, { postalAddress }: Footer, languages: string[]): string {
  function lacking(html: string): string[] {
    const shown = unconditionalText(html).replace(UNSEEN, '');
    return [
      ...(postalAddress && !shown.includes(ADDRESS) ? [ADDRESS] : []),
      ...(LINK.test(shown) ? [] : [`<a href="{{ unsubscribe_url }}" style="color:#666666">${label(languages)}</a>`]),
    ];
  }
  const lines = lacking(source);
  if (lines.length === 0) return source;
  const footer = `<p style="${STYLE}">${lines.join('<br>')}</p>`;
  const end = [...source.matchAll(/<\/body\s*>/gi)].at(-1)?.index ?? source.length;
  const html = [source.slice(0, end) + footer + source.slice(end), source + footer].find(
    (candidate) => lacking(candidate).length === 0,
  );
  if (!html) throw new Refusal('invalid', 'its HTML has a comment, head or style that is never closed.');
  return html;
}

export function withTextFooter(source: string, { postalAddress }: Footer, languages: string[]): string {
  const shown = unconditionalText(source);
  const lines = [
    ...(postalAddress && !shown.includes(ADDRESS) ? [ADDRESS] : []),
    ...(shown.includes('{{ unsubscribe_url }}') ? [] : [`${label(languages)}: {{ unsubscribe_url }}`]),
  ];
  return lines.length > 0 ? `${source.trimEnd()}\n\n${lines.join('\n')}` : source;
}

export function withOptOutLine(source: string, { optOutLine }: Footer): string {
  if (!optOutLine) return source;
  const line = unconditionalText(optOutLine);
  const shown = unconditionalText(source).trimEnd();
  const endsWithIt = line && shown.endsWith(line) && /(^|\s)$/.test(shown.slice(0, -line.length));
  return endsWithIt ? source : `${source.trimEnd()}\n${optOutLine}`;
}

function label(languages: string[]): string {
  return firstIn(languages, UNSUBSCRIBE) ?? UNSUBSCRIBE.en;
}
