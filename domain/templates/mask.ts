import { Refusal } from '../../schema/operations/refusal.ts';

const LIQUID = /\{\{.*?\}\}|\{%.*?%\}/gs;

/** Lower-case letters and digits pass through HTML, CSS and URLs unchanged. */
export const MARKER = /zqliquid(\d+)qz/g;

/** A source with its Liquid hidden, for tools that would take its quotes and brackets for markup. */
export interface Masked {
  masked: string;
  /** What each marker stands for, by its number. */
  liquid: string[];
  unmask(text: string): string;
  /** Whether a tool's result has all of the source's tags, in their order. */
  keepsTags(text: string): boolean;
}

export function mask(source: string): Masked {
  // Each piece that is never closed makes the pattern read to the end.
  const unclosed = (open: string, close: string): number =>
    source.slice(source.lastIndexOf(close) + 1).split(open).length - 1;
  if (unclosed('{{', '}}') + unclosed('{%', '%}') > 100)
    throw new Refusal('invalid', 'it opens Liquid that it never closes.');
  const liquid: string[] = [];
  const masked = source.replace(LIQUID, (found) => `zqliquid${liquid.push(found) - 1}qz`);
  const tagsIn = (text: string): string =>
    String([...text.matchAll(MARKER)].map((match) => Number(match[1])).filter((at) => liquid[at]?.startsWith('{%')));
  return {
    masked,
    liquid,
    // A brace that came from an entity must not open a new piece of Liquid.
    unmask: (text) => text.replace(/\{(?=[{%]|zqliquid)/g, "{{ '{' }}").replace(MARKER, (_, at) => liquid[at] ?? ''),
    keepsTags: (text) => tagsIn(text) === tagsIn(masked),
  };
}
