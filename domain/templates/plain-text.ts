import { compile } from 'html-to-text';
import { type CompiledText, compileText, join } from './liquid.ts';

const LIQUID = /\{\{.*?\}\}|\{%.*?%\}/gs;
const MARKER = /\uE000(\d+)\uE001/g;
/** With these, what Liquid puts out is markup, or is escaped by hand. */
const MAKES_MARKUP = /\b(raw|escape|escape_once|newline_to_br|capture)\b/;

const toPlainText = compile({
  wordwrap: false,
  selectors: [
    { selector: 'a', options: { hideLinkHrefIfSameAsText: true, linkBrackets: ['(', ')'] } },
    { selector: 'img', format: 'skip' },
    { selector: 'title', format: 'skip' },
    ...['td', 'th'].map((selector) => ({ selector, format: 'block' })),
    ...['h1', 'h2', 'h3', 'h4', 'h5', 'h6'].map((selector) => ({ selector, options: { uppercase: false } })),
  ],
});

/**
 * The text part of an email that has only HTML. Converting takes about a millisecond, so where
 * it is safe the template is converted once, with its Liquid hidden, instead of each message.
 */
export function derivePlainText(source: string, html: CompiledText): CompiledText {
  const liquid: string[] = [];
  const converted = toPlainText(source.replace(LIQUID, (found) => `\uE000${liquid.push(found) - 1}\uE001`));
  const isTag = (index: number): boolean => liquid[index]?.startsWith('{%') ?? false;
  const tagsBefore = [...liquid.keys()].filter(isTag);
  const tagsAfter = [...converted.matchAll(MARKER)].map((match) => Number(match[1])).filter(isTag);

  if (String(tagsAfter) === String(tagsBefore) && !liquid.some((found) => MAKES_MARKUP.test(found))) {
    // A brace that came from an entity must not open a new piece of Liquid.
    const text = converted.replace(/\{(?=[{%\uE000])/g, "{{ '{' }}").replace(MARKER, (_, index) => liquid[index] ?? '');
    return compileText(text, 'plain');
  }
  const fixed = new Set<string>();
  return {
    required: [],
    render: (placeholders) => ({ fixed, pieces: [toPlainText(join(html.render(placeholders)))] }),
  };
}
