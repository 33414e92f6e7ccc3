import { Context, type Liquid, type Template, TypeGuards, UndefinedVariableError } from 'liquidjs';
import { Refusal } from '../../schema/operations/refusal.ts';
import { engines, escapeHtml } from './engines.ts';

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

const BARE_NAME = /^(?!(?:true|false|nil|null|empty|blank)$)[\p{L}_][\p{L}\p{M}\p{N}_]*$/u;

export function compileText(source: string, kind: keyof typeof engines): CompiledText {
  const engine = engines[kind];
  const fixed = [''];
  const holes: { node: Template[]; name?: string }[] = [];
  const required: string[] = [];
  const nodes = parse(engine, source);
  const unassigned = engine.globalVariablesSync(nodes);

  for (const node of nodes) {
    const { token } = node;
    if (TypeGuards.isHTMLToken(token)) {
      fixed[fixed.length - 1] += token.getContent();
      continue;
    }
    const content = TypeGuards.isOutputToken(token) ? token.content.trim() : '';
    const name = BARE_NAME.test(content) ? content : undefined;
    if (content && !/\|\s*default\b/.test(content)) {
      required.push(...engine.globalVariablesSync([node]).filter((root) => unassigned.includes(root)));
    }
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
      // Without a `size` of its own, Liquid would answer with the number of placeholders.
      context ??= new Context({ size: undefined, ...placeholders }, engine.options, { sync: true }, { liquid: engine });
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
