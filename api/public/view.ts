import { Hono } from 'hono';
import { html } from 'hono/html';
import { secureHeaders } from 'hono/secure-headers';
import { isTestToken } from '../../domain/messages/sealed-urls.ts';
import { renderView } from '../../domain/messages/view.ts';
import { join } from '../../domain/templates/liquid.ts';
import { subjectOf } from '../../domain/templates/template.ts';
import type { Platform } from '../../infra/platform.ts';
import { page, testPage } from './page.ts';

/** A tenant's HTML gets no scripts, no forms and no part in this origin. */
const contentSecurityPolicy = {
  sandbox: ['allow-popups', 'allow-popups-to-escape-sandbox'],
  defaultSrc: ["'none'"],
  styleSrc: ["'unsafe-inline'", 'https:'],
  imgSrc: ['https:', 'http:', 'data:'],
  fontSrc: ['https:', 'data:'],
};

export function viewRoutes(platform: Platform): Hono {
  return new Hono().use(secureHeaders({ contentSecurityPolicy })).get('/:token', async (context) => {
    context.header('cache-control', 'private, no-store');
    context.header('x-robots-tag', 'noindex');
    const token = context.req.param('token');
    if (isTestToken(token)) return context.html(testPage());
    const content = await renderView(platform, token);
    if (!content)
      return context.html(
        page("This message can't be shown", html`<p>It is no longer kept, or its link was cut short.</p>`),
        404,
      );
    return context.html(
      content.html ? join(content.html) : page(subjectOf(content) ?? 'Message', html`<pre>${join(content.text)}</pre>`),
    );
  });
}
