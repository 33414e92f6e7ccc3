// Turns MJML into HTML and inlines CSS. Both take tens of milliseconds, so they work on the template, never on a message.
import { Refusal } from '../../schema/operations/refusal.ts';
import { MARKER, mask } from './mask.ts';

export async function toHtml(source: string, format: 'html' | 'mjml'): Promise<string> {
  if (format === 'html' && !/<style\b/i.test(source)) return source;
  const { masked, liquid, unmask, keepsTags } = mask(source);
  const result = await (format === 'mjml' ? compileMjml(masked) : inlineCss(masked));
  // A condition that is dropped would show its content to everybody.
  const kept = new Set(Array.from(result.matchAll(MARKER), (match) => Number(match[1])));
  const dropped = format === 'mjml' && liquid.find((_, at) => !kept.has(at));
  if (dropped) {
    throw new Refusal(
      'invalid',
      `MJML would drop ${dropped}. Between components, put Liquid in <mj-raw>. A size can't come from Liquid.`,
    );
  }
  if (format === 'html' && !keepsTags(result)) {
    throw new Refusal(
      'invalid',
      'inlining its CSS would drop or repeat a Liquid tag. Write <style data-embed> for CSS that holds one.',
    );
  }
  return unmask(result);
}

async function compileMjml(source: string): Promise<string> {
  if (/<mj-include\b/i.test(source)) throw new Refusal('invalid', 'mj-include reads files. Use a snippet instead.');
  const { default: mjml } = await import('mjml');
  try {
    const { html, errors } = await mjml(source, { ignoreIncludes: true, validationLevel: 'soft' });
    // A colour or a size from a placeholder can't be judged yet.
    const error = errors.find(({ message }) => !message.includes('zqliquid'));
    if (error) throw new Error(`line ${error.line}: ${error.message}`);
    return html;
  } catch (error) {
    throw new Refusal('invalid', `its MJML can't be read: ${(error as Error).message}`);
  }
}

async function inlineCss(source: string): Promise<string> {
  const { default: juice } = await import('juice');
  try {
    // A class that Liquid chooses can't be inlined, so its rules must stay.
    return juice(source, { removeStyleTags: !/\bclass\s*=\s*["']?[^"'<>]{0,1000}zqliquid/i.test(source) });
  } catch (error) {
    throw new Refusal('invalid', `its CSS can't be read: ${(error as Error).message}`);
  }
}
