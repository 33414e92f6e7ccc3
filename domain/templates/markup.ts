// Turns MJML into HTML and inlines CSS. Both take tens of milliseconds, so they work on the template, never on a message.
import { Refusal } from '../../schema/operations/refusal.ts';
import { mask } from './mask.ts';

export async function toHtml(source: string, format: 'html' | 'mjml'): Promise<string> {
  if (format === 'html' && !/<style\b/i.test(source)) return source;
  const { masked, unmask, keepsTags } = mask(source);
  const result = await (format === 'mjml' ? compileMjml(masked) : inlineCss(masked));
  // A condition that is dropped would show its content to everybody.
  if (!keepsTags(result)) {
    throw new Refusal(
      'invalid',
      format === 'mjml'
        ? 'MJML would drop or repeat a Liquid tag. Put a tag that stands between components in <mj-raw>, and none in their attributes.'
        : 'inlining its CSS would drop or repeat a Liquid tag. Write <style data-embed> for CSS that holds one.',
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
    return juice(source);
  } catch (error) {
    throw new Refusal('invalid', `its CSS can't be read: ${(error as Error).message}`);
  }
}
