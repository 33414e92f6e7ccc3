import { html } from 'hono/html';

export type Markup = ReturnType<typeof html>;

export function page(title: string, content: Markup): Markup {
  return html`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="robots" content="noindex">
<meta name="color-scheme" content="light dark">
<title>${title}</title>
<style>
  body { font: 1.05rem/1.5 system-ui, sans-serif; max-width: 30rem; margin: 12vh auto; padding: 0 1.5rem; overflow-wrap: anywhere }
  button { font: inherit; padding: .6rem 1.4rem; border: 0; border-radius: .4rem; color: #fff; background: #1f4fd8; cursor: pointer }
  h2 { margin-top: 2.5rem; font-size: 1.2rem }
  label { display: block; margin: .8rem 0 }
  small { display: block; margin-left: 1.6rem }
  pre { font: inherit; white-space: pre-wrap }
</style>
<main><h1>${title}</h1>${content}</main>
</html>`;
}

export const testPage = (): Markup =>
  page('This link is from a test', html`<p>In a real message it would work. Here it changes nothing.</p>`);
