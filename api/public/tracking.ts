import { setTimeout as sleep } from 'node:timers/promises';
import { crc32 } from 'node:zlib';
import { type Context, Hono } from 'hono';
import { html } from 'hono/html';
import { isTestToken } from '../../domain/messages/sealed-urls.ts';
import { enqueueSoon } from '../../domain/receipts/queue.ts';
import { cleanDetail } from '../../domain/receipts/receipt.ts';
import { CLICK_PATH, followLink, OPEN_PATH } from '../../domain/tracking/links.ts';
import { looksLikeMachine } from '../../domain/tracking/scanners.ts';
import type { Platform } from '../../infra/platform.ts';
import { page, testPage } from './page.ts';

const PIXEL = Buffer.from('R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7', 'base64');
/** A person who has clicked doesn't wait longer for our records. */
const STORE_WITHIN_MS = 250;

export function trackingRoutes(platform: Platform): Hono {
  async function note({ req }: Context, id: string, url?: string): Promise<void> {
    const mark = looksLikeMachine(req.raw.method, (name) => req.header(name)) ? 'machine' : undefined;
    const visit = url
      ? ({ type: 'clicked', link: crc32(url) + 1, detail: cleanDetail(url) } as const)
      : ({ type: 'opened', link: 0 } as const);
    const stored = enqueueSoon(platform, null, [{ id, at: Date.now(), mark, ...visit }]).catch((err: unknown) =>
      platform.log.warn({ err }, 'A visit could not be recorded'),
    );
    await Promise.race([stored, sleep(STORE_WITHIN_MS, undefined, { ref: false })]);
  }

  return new Hono()
    .get(`${OPEN_PATH}/:token`, async (context) => {
      const link = await followLink(platform, context.req.param('token'));
      if (link && !link.url) await note(context, link.id);
      return context.body(PIXEL, 200, { 'content-type': 'image/gif', 'cache-control': 'no-store' });
    })
    .get(`${CLICK_PATH}/:token/:sealed?`, async (context) => {
      const { token, sealed } = context.req.param();
      context.header('cache-control', 'no-store');
      context.header('referrer-policy', 'no-referrer');
      if (isTestToken(token)) return context.html(testPage());
      const link = await followLink(platform, token, sealed);
      if (!link?.url)
        return context.html(page("This link doesn't work", html`<p>It is too old, or was cut short.</p>`), 404);
      await note(context, link.id, link.url);
      return context.redirect(link.url, 302);
    });
}
