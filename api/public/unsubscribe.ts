import { type Context, Hono } from 'hono';
import { html } from 'hono/html';
import { secureHeaders } from 'hono/secure-headers';
import { readAtMost } from '../../domain/access/bodies.ts';
import { isTestToken } from '../../domain/messages/sealed-urls.ts';
import { type Link, openLink } from '../../domain/suppressions/links.ts';
import { type Choice, optOut, readPreferences, savePreferences } from '../../domain/suppressions/preferences.ts';
import type { Platform } from '../../infra/platform.ts';
import { bodyOf } from '../perform.ts';
import { type Markup, page, testPage } from './page.ts';

function checkbox({ key, label, description, wanted }: Choice): Markup {
  return html`<input type="hidden" name="offered" value="${key}">
<label><input type="checkbox" name="wanted" value="${key}" ${wanted ? 'checked' : ''}> ${label}${description ? html`<small>${description}</small>` : ''}</label>`;
}

/** RFC 8058: a POST unsubscribes, with no login and no redirect. Scanners fetch links, so a GET only asks. */
export function unsubscribeRoutes(platform: Platform): Hono {
  const { db } = platform;

  async function preferencePage({ req }: Context, link: Link, saved = false): Promise<Markup> {
    const { optedOut, choices } = await readPreferences(db, link);
    const address = html`<strong>${link.address}</strong>`;
    if (optedOut)
      return page(
        'You are unsubscribed',
        html`<p>${address} will get no more marketing messages from this sender.</p>`,
      );
    const token = req.param('token');
    const others = html`<h2>Or choose what you get</h2>${saved ? html`<p role="status">Your choices are saved.</p>` : ''}
<form method="post" action="${token}?preferences">${choices.map(checkbox)}<button>Save my choices</button></form>`;
    return page(
      'Unsubscribe',
      html`<p>Stop all marketing messages from this sender to ${address}?</p>
<form method="post" action="${token}"><button name="List-Unsubscribe" value="One-Click">Unsubscribe</button></form>${choices.length > 0 ? others : ''}`,
    );
  }

  const contentSecurityPolicy = { defaultSrc: ["'none'"], styleSrc: ["'unsafe-inline'"], formAction: ["'self'"] };
  return new Hono().use(secureHeaders({ contentSecurityPolicy })).on(['GET', 'POST'], '/:token', async (context) => {
    context.header('cache-control', 'no-store');
    const token = context.req.param('token');
    if (isTestToken(token)) return context.html(testPage());
    const link = openLink(platform, token);
    if (!link) {
      const advice = html`<p>It may have been cut short. Open it again from the message, or copy all of it.</p>`;
      return context.html(page("This link doesn't work", advice), 404);
    }

    const isPost = context.req.method === 'POST';
    const choosing = isPost && context.req.query('preferences') !== undefined;
    if (choosing) {
      const form = new URLSearchParams((await readAtMost(bodyOf(context), 1, 'The form')).toString());
      await savePreferences(db, link, form.getAll('offered'), form.getAll('wanted'));
    } else if (isPost) await optOut(db, link);
    return context.html(await preferencePage(context, link, choosing));
  });
}
