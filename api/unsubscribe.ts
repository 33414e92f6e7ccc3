import { Hono } from 'hono';
import { html } from 'hono/html';
import { secureHeaders } from 'hono/secure-headers';
import { openLink } from '../domain/suppressions/links.ts';
import { suppress } from '../domain/suppressions/suppressions.ts';
import type { Platform } from '../infra/platform.ts';

type Markup = ReturnType<typeof html>;

function page(title: string, content: Markup): Markup {
  return html`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="robots" content="noindex">
<meta name="color-scheme" content="light dark">
<title>${title}</title>
<style>
  body { font: 1.05rem/1.5 system-ui, sans-serif; max-width: 30rem; margin: 15vh auto; padding: 0 1.5rem; overflow-wrap: anywhere }
  button { font: inherit; padding: .6rem 1.4rem; border: 0; border-radius: .4rem; color: #fff; background: #1f4fd8; cursor: pointer }
</style>
<main><h1>${title}</h1>${content}</main>
</html>`;
}

/** RFC 8058: a POST unsubscribes, with no login and no redirect. Scanners fetch links, so a GET only asks. */
export function unsubscribeRoutes(platform: Platform): Hono {
  const contentSecurityPolicy = { defaultSrc: ["'none'"], styleSrc: ["'unsafe-inline'"], formAction: ["'self'"] };
  return new Hono().use(secureHeaders({ contentSecurityPolicy })).on(['GET', 'POST'], '/:token', async (context) => {
    context.header('cache-control', 'no-store');
    const link = openLink(platform, context.req.param('token'));
    if (!link) {
      const advice = html`<p>It may have been cut short. Open it again from the message, or copy all of it.</p>`;
      return context.html(page("This link doesn't work", advice), 404);
    }
    if (context.req.method !== 'POST') {
      const form = html`<p>Stop marketing messages from this sender to <strong>${link.address}</strong>?</p>
<form method="post"><button name="List-Unsubscribe" value="One-Click">Unsubscribe</button></form>`;
      return context.html(page('Unsubscribe', form));
    }
    await suppress(platform.db, link, [link.address], 'opted-out');
    const done = html`<p><strong>${link.address}</strong> will get no more marketing messages from this sender.</p>`;
    return context.html(page('You are unsubscribed', done));
  });
}
