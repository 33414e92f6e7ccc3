import type { Spec } from '../../schema/operations/kinds.ts';
import { compileText, type Placeholders, type Text } from './liquid.ts';
import { derivePlainText } from './plain-text.ts';

/** The placeholder that Fanfare fills with each message's own link. */
export const UNSUBSCRIBE_PLACEHOLDER = 'unsubscribe_url';

export interface Content {
  subject?: Text;
  html?: Text;
  text: Text;
}

export interface CompiledTemplate {
  /** Throws a MissingPlaceholder, or Liquid's own error. */
  render(placeholders: Placeholders): Content;
  /** The columns without which no message can be rendered. */
  required: string[];
  needsUnsubscribeUrl: boolean;
}

export function compileTemplate(spec: Spec<'templates'>): CompiledTemplate {
  const email = spec.channel === 'email' ? spec : undefined;
  const subject = email && compileText(email.subject, 'plain');
  const html = email?.html ? compileText(email.html, 'html') : undefined;
  const text =
    html && email?.html && !spec.text ? derivePlainText(email.html, html) : compileText(spec.text ?? '', 'plain');
  return {
    render: (placeholders) => ({
      subject: subject?.render(placeholders),
      html: html?.render(placeholders),
      text: text.render(placeholders),
    }),
    required: [subject, html, text]
      .flatMap((part) => part?.required ?? [])
      .filter((name) => name !== UNSUBSCRIBE_PLACEHOLDER),
    needsUnsubscribeUrl: email !== undefined || spec.text?.includes(UNSUBSCRIBE_PLACEHOLDER) === true,
  };
}
