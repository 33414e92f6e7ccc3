import type { InlineTemplate } from '../../schema/operations/specs/template.ts';
import { addQuery } from './engines.ts';
import { MARKER, mask } from './mask.ts';

export const LINKS = {
  html: /(?<before><a\s(?:[^<>]{0,2000}?\s)?href\s*=\s*(?<quote>["']))(?<url>[^<>]{0,4000}?)(?=\k<quote>)/gi,
  // Printable ASCII, and any letters that follow it without a space.
  plain: /(?<before>)(?<url>https?:\/\/[!#-;=?-~\p{L}]*[#-&(*+/-9=@-~\p{L}-])/giu,
};
const LEFT_ALONE = /^\{%|\|\s*raw\b|\b(unsubscribe|view)_url\b/;

/** Adds UTM parameters to the web links of a template's source. */
export function addUtm(source: string, kind: keyof typeof LINKS, utm: InlineTemplate['utm'] = {}): string {
  const query = String(
    new URLSearchParams(Object.entries(utm).map(([name, value]): [string, string] => [`utm_${name}`, value])),
  );
  if (!query) return source;
  const { masked, liquid, unmask } = mask(source);

  function tagged(url: string): string {
    const hidden = [...url.matchAll(MARKER)].map((match) => Number(match[1]));
    if (!/^(https?:\/\/|zqliquid)/i.test(url) || hidden.some((at) => LEFT_ALONE.test(liquid[at] as string))) return url;
    const ampersand = kind === 'html' ? '&amp;' : '&';
    const written = query.replaceAll('&', ampersand);
    const [head = ''] = url.split(/(?<!&)#/);
    if (hidden.length === 0 || head.includes('?')) return addQuery(url, written, ampersand);
    if (head.includes('&')) return head + ampersand + written + url.slice(head.length);
    const last = Number(/zqliquid(\d+)qz$/.exec(head)?.[1] ?? -1);
    if (last < 0) return addQuery(url, written, ampersand);
    // Only the value can tell whether the link has a query already.
    liquid[last] = (liquid[last] as string).replace(/-?\}\}$/, (end) => `| add_query: "${query}" ${end}`);
    return url;
  }

  return unmask(
    masked.replace(LINKS[kind], (...match) => {
      const { before, url } = match.at(-1);
      return before + tagged(url);
    }),
  );
}
