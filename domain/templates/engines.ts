import { AssignTag, CaptureTag, type Context, type FilterImplOptions, Liquid, type Value } from 'liquidjs';

const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&#34;', "'": '&#39;' };

export function escapeHtml(text: string): string {
  return /[&<>"']/.test(text) ? text.replace(/[&<>"']/g, (character) => ENTITIES[character] as string) : text;
}

/** Puts parameters before any fragment. A link that isn't for the web, or has UTM parameters, stays as it is. */
export function addQuery(url: string, query: string, ampersand = '&'): string {
  if (/^(?!https?:)[a-z]+:|[?&;]utm_/i.test(url)) return url;
  const end = url.search(/(?<!&)#|$/);
  const start = url.slice(0, end);
  return start + (start.includes('?') ? ampersand : '?') + query + url.slice(end);
}

/** Text that is escaped already, in one rendering. It isn't escaped again. */
const markup = new WeakMap<Context, Set<unknown>>();

function asMarkup<Value>(context: Context, value: Value): Value {
  markup.set(context, (markup.get(context) ?? new Set()).add(value));
  return value;
}

/** Liquid's leniency, which `if` needs, would let a missing placeholder through as an empty text. */
class StrictAssign extends AssignTag {
  override *render(context: Context): Generator<unknown, void, unknown> {
    const [key] = this.localScope();
    const [value] = this.arguments();
    Reflect.set(context.bottom(), String(key?.content), yield (value as Value).value(context, false));
  }
}

class MarkupCapture extends CaptureTag {
  override *render(context: Context): Generator<unknown, void, string> {
    yield* super.render(context);
    asMarkup(context, Reflect.get(context.bottom(), this.variable));
  }
}

function createEngine(outputEscape?: (value: unknown) => string): Liquid {
  const engine = new Liquid({
    strictVariables: true,
    strictFilters: true,
    lenientIf: true,
    ownPropertyOnly: true,
    outputEscape,
    timezoneOffset: 0,
    memoryLimit: 1_000_000,
    renderLimit: 2000,
    templates: {},
  });
  // These read files.
  for (const tag of ['include', 'render', 'layout', 'block']) delete engine.tags[tag];
  engine.registerTag('assign', StrictAssign);
  engine.registerFilter('add_query', (url: unknown, query: unknown) => url && addQuery(String(url), String(query)));
  return engine;
}

type Filter = Extract<FilterImplOptions, (...args: never[]) => unknown>;
type FilterCall = ThisParameterType<Filter>;

const plain = createEngine();
const builtIn = (name: string, call: FilterCall, value: unknown): string =>
  (plain.filters[name] as Filter).call(call, value);

function escapeOnce(this: FilterCall, value: unknown): string {
  return markup.get(this.context)?.has(value) ? String(value) : builtIn('escape', this, value);
}

const html = createEngine(escapeOnce);
html.registerTag('capture', MarkupCapture);
for (const name of ['escape', 'escape_once', 'newline_to_br']) {
  html.registerFilter(name, function (value: unknown) {
    return asMarkup(this.context, builtIn(name, this, name === 'newline_to_br' ? escapeOnce.call(this, value) : value));
  });
}

// These leave markup as it was.
for (const name of ['strip', 'lstrip', 'rstrip', 'strip_newlines']) {
  html.registerFilter(name, function (value: unknown, ...more: unknown[]) {
    const result = (plain.filters[name] as Filter).call(this, value, ...more);
    return markup.get(this.context)?.has(value) ? asMarkup(this.context, result) : result;
  });
}
html.registerFilter('add_query', function (url: unknown, query: unknown) {
  return url && asMarkup(this.context, addQuery(escapeOnce.call(this, url), escapeHtml(String(query)), '&amp;'));
});

export const engines = { html, plain };
