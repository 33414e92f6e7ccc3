import {
  Context,
  type Liquid,
  type Template,
  Tokenizer,
  TypeGuards,
  toValue,
  toValueSync,
  UndefinedVariableError,
} from 'liquidjs';
import { Refusal } from '../../schema/operations/refusal.ts';
import { engines, escapeHtml } from './engines.ts';

export type Placeholders = Record<string, unknown>;

/** Rendered text, in pieces. Those in `fixed` are the template's own, so a provider can encode them once. */
export interface Text {
  pieces: string[];
  /** The same set for all messages of a template. */
  fixed: ReadonlySet<string>;
}

export interface CompiledText {
  render(placeholders: Placeholders): Text;
  /** Placeholders that every message needs. */
  required: string[];
  used: string[];
  /** Its text outside Liquid, in stretches. */
  ownText: string[];
}

export class MissingPlaceholder {
  readonly name: string;

  // Not an Error: an audience can lack one on every row, and a stack trace costs more than a render.
  constructor(name: string) {
    this.name = name;
  }
}

export function join({ pieces }: Text): string {
  let text = '';
  for (const piece of pieces) text += piece;
  return text;
}

const BARE_NAME = /^(?!(?:true|false|nil|null|empty|blank)$)[\p{L}_][\p{L}\p{M}\p{N}_]*$/u;

export function compileText(source: string, kind: keyof typeof engines): CompiledText {
  const engine = engines[kind];
  const nodes = parse(engine, source);
  const tokens = new Tokenizer(source).readTopLevelTokens(engine.options);
  const fixed = new Set(tokens.filter(TypeGuards.isHTMLToken).map((token) => token.getContent()));
  const unassigned = engine.globalVariablesSync(nodes);
  const required: string[] = [];

  const steps = nodes.map((node) => {
    const { token } = node;
    const content = TypeGuards.isOutputToken(token) ? token.content.trim() : '';
    if (content && !/\|\s*default\b/.test(content)) {
      required.push(...engine.globalVariablesSync([node]).filter((root) => unassigned.includes(root)));
    }
    const text = TypeGuards.isHTMLToken(token) ? token.getContent() : undefined;
    return { node, text, name: BARE_NAME.test(content) ? content : undefined };
  });

  function render(placeholders: Placeholders): Text {
    const pieces: string[] = [];
    let context: Context | undefined;
    for (const { node, text, name } of steps) {
      // Most outputs are a bare name, and looking it up is ten times as fast as the engine.
      const value = name && !(context && Object.hasOwn(context.bottom(), name)) ? placeholders[name] : undefined;
      if (text !== undefined) pieces.push(text);
      else if (typeof value === 'string') pieces.push(kind === 'html' ? escapeHtml(value) : value);
      else if (name && !context && !Object.hasOwn(placeholders, name)) throw new MissingPlaceholder(name);
      else {
        // Without a `size` of its own, Liquid would answer with the number of placeholders.
        context ??= new Context(
          { size: undefined, ...placeholders },
          engine.options,
          { sync: true },
          { liquid: engine },
        );
        renderInto(pieces, engine, node, context);
      }
    }
    return { pieces, fixed };
  }
  return { render, required, used: unassigned, ownText: [...fixed] };
}

/** What every message shows: the text outside tags, with each bare placeholder spelt as `{{ name }}`. */
export function unconditionalText(source: string): string {
  return parse(engines.plain, source)
    .map(({ token }) => {
      if (TypeGuards.isHTMLToken(token)) return token.getContent();
      return TypeGuards.isOutputToken(token)
        ? `{{ ${token.content.replace(/\|\s*(raw|escape)\s*$/, '').trim()} }}`
        : '';
    })
    .join('');
}

/** Keeps the pieces apart, so that the template's own text is still known inside conditions and loops. */
function renderInto(pieces: string[], engine: Liquid, node: Template, context: Context): void {
  const write = (value: unknown): void => void pieces.push(typeof value === 'string' ? value : stringify(value));
  try {
    toValueSync(engine.renderer.renderTemplates([node], context, { write, buffer: '' }));
  } catch (error) {
    if (!(error instanceof UndefinedVariableError)) throw error;
    throw new MissingPlaceholder(/undefined variable: (.*?), line/.exec(error.message)?.[1] ?? error.message);
  }
}

function stringify(given: unknown): string {
  const value = toValue(given);
  return Array.isArray(value) ? value.map(stringify).join('') : String(value ?? '');
}

function parse(engine: Liquid, source: string): Template[] {
  try {
    return engine.parse(source);
  } catch (error) {
    throw new Refusal('invalid', `its Liquid can't be read: ${(error as Error).message}`);
  }
}
