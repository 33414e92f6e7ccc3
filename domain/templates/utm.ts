import type { InlineTemplate } from '../../schema/operations/specs/template.ts';
import { addQuery } from './engines.ts';
import { MARKER, mask } from './mask.ts';

const LINKS = {
  html: /(?<before><a\s(?:[^<>]*?\s)?href\s*=\s*(?<quote>["']))(?<url>[^<>]*?)(?=\k<quote>)/gi,
  plain: /(?<before>)(?<url>https?:\/\/[^\s<>"]*[^\s<>".,;:!?)'])/gi,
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
    const markers = [...url.matchAll(MARKER)].map((match) => ({ text: match[0], at: Number(match[1]) }));
    const last = markers.at(-1);
    if (markers.some(({ at }) => LEFT_ALONE.test(liquid[at] as string))) return url;
    if (!/^(https?:\/\/|zqliquid)/i.test(url)) return url;
    if (!last || !url.endsWith(last.text) || /[?#]/.test(url)) {
      return kind === 'html' ? addQuery(url, query.replaceAll('&', '&amp;'), '&amp;') : addQuery(url, query);
    }
    // Only the value can tell whether the link has a query already.
    liquid[last.at] = (liquid[last.at] as string).replace(/-?\}\}$/, (end) => `| add_query: "${query}" ${end}`);
    return url;
  }

  return unmask(
    masked.replace(LINKS[kind], (...match) => {
      const { before, url } = match.at(-1);
      return before + tagged(url);
    }),
  );
}
