import { Context, Liquid, type Template, TypeGuards, UndefinedVariableError } from 'liquidjs';
import { Refusal } from '../../schema/operations/refusal.ts';

export type Placeholders = Record<string, string>;

/**
 * Rendered text: `fixed[0] + slots[0] + fixed[1] + ...`. All messages of a template share one
 * `fixed` array, so a provider can encode those parts once.
 */
export interface Text {
  fixed: readonly string[];
  slots: string[];
}

export interface CompiledText {
  render(placeholders: Placeholders): Text;
  /** Placeholders that every message needs. */
  required: string[];
}

export class MissingPlaceholder {
  readonly name: string;

  // Not an Error: an audience can lack one on every row, and a stack trace costs more than a render.
  constructor(name: string) {
    this.name = name;
  }
}

export function join({ fixed, slots }: Text): string {
  let text = fixed[0] as string;
  for (let index = 0; index < slots.length; index++) text += (slots[index] as string) + fixed[index + 1];
  return text;
}

const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&#34;', "'": '&#39;' };

function escapeHtml(text: string): string {
  return text.replace(/[&<>"']/g, (character) => ENTITIES[character] as string);
}

function createEngine(html: boolean): Liquid {
  const engine = new Liquid({
    strictVariables: true,
    strictFilters: true,
    lenientIf: true,
    ownPropertyOnly: true,
    outputEscape: html ? 'escape' : undefined,
    timezoneOffset: 0,
    memoryLimit: 1_000_000,
    renderLimit: 2000,
    templates: {},
  });
  // These read files.
  for (const tag of ['include', 'render', 'layout', 'block']) delete engine.tags[tag];
  // What an author escapes by habit must not be escaped twice.
  for (const name of html ? ['escape', 'escape_once'] : []) {
    const handler = engine.filters[name];
    if (typeof handler === 'function') engine.registerFilter(name, { handler, raw: true });
  }
  return engine;
}

const engines = { html: createEngine(true), plain: createEngine(false) };
const BARE_NAME = /^(?!(?:true|false|nil|null|empty|blank)$)[\p{L}_][\p{L}\p{M}\p{N}_]*$/u;

export function compileText(source: string, kind: keyof typeof engines): CompiledText {
  const engine = engines[kind];
  const fixed = [''];
  const holes: { node: Template[]; name?: string }[] = [];
  const required: string[] = [];
  let sawTag = false;

  for (const node of parse(engine, source)) {
    const { token } = node;
    if (TypeGuards.isHTMLToken(token)) {
      fixed[fixed.length - 1] += token.getContent();
      continue;
    }
    const content = TypeGuards.isOutputToken(token) ? token.content.trim() : '';
    const name = BARE_NAME.test(content) ? content : undefined;
    // After a tag, the name may be one that the template assigned.
    sawTag ||= TypeGuards.isTagToken(token);
    if (name && !sawTag) required.push(name);
    holes.push({ node: [node], name });
    fixed.push('');
  }

  function render(placeholders: Placeholders): Text {
    let context: Context | undefined;
    const slots = holes.map(({ node, name }) => {
      // Most slots are a bare name, and looking it up is ten times as fast as the engine.
      if (name && !(context && Object.hasOwn(context.bottom(), name))) {
        const value = placeholders[name];
        if (typeof value === 'string') return kind === 'html' ? escapeHtml(value) : value;
        if (!context) throw new MissingPlaceholder(name);
      }
      context ??= new Context({ ...placeholders }, engine.options, { sync: true }, { liquid: engine });
      try {
        return String(engine.renderSync(node, context));
      } catch (error) {
        if (!(error instanceof UndefinedVariableError)) throw error;
        throw new MissingPlaceholder(/undefined variable: (.*?), line/.exec(error.message)?.[1] ?? error.message);
      }
    });
    return { fixed, slots };
  }
  return { render, required };
}

function parse(engine: Liquid, source: string): Template[] {
  try {
    return engine.parse(source);
  } catch (error) {
    throw new Refusal('invalid', `its Liquid can't be read: ${(error as Error).message}`);
  }
}
