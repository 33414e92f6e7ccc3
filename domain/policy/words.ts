// Text is cut into tokens, and phrases are looked up token by token, so a long list costs no more than a short one.
import type { Text } from '../templates/liquid.ts';

/** In scripts that have no spaces, each letter is a token, so their phrases match anywhere. */
const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}`;
const TOKEN = new RegExp(String.raw`[${UNSPACED}\p{S}%]|[[\p{L}\p{M}\p{N}]--[${UNSPACED}]]+`, 'gv');
const ASCII_TOKEN = /[a-z0-9]+|[$+<=>^`|~%]/g;
const NOT_ASCII = /[^\0-\x7f]/;
/** A token that no phrase holds. It stands where text is left out. */
const GAP = ' \uFFFD ';

interface Branch {
  next: Map<string, Branch>;
  phrase?: string;
}

function fold(text: string): string {
  return text
    .replace(/\p{Cf}|\p{Variation_Selector}/gu, '')
    .normalize('NFKC')
    .toLowerCase();
}

function without(ignored: (string | undefined)[], piece: string): string {
  let text = piece;
  for (const part of ignored) if (part && part.length <= text.length) text = text.replaceAll(part, GAP);
  return text;
}

export function tokensOf(text: string): string[] {
  return (NOT_ASCII.test(text) ? fold(text).match(TOKEN) : text.toLowerCase().match(ASCII_TOKEN)) ?? [];
}

/** Finds whole words and phrases, whatever their case, spacing and punctuation. */
export class WordFinder {
  readonly #root: Branch = { next: new Map() };
  readonly #shortened = new WeakMap<Text['fixed'], Map<string, string>>();
  #longest = 0;

  constructor(phrases: string[]) {
    for (const phrase of phrases) {
      const tokens = tokensOf(phrase);
      let branch = this.#root;
      for (const token of tokens) {
        if (!branch.next.has(token)) branch.next.set(token, { next: new Map() });
        branch = branch.next.get(token) as Branch;
      }
      branch.phrase = phrase;
      this.#longest = Math.max(this.#longest, tokens.length);
    }
  }

  find(text: string): string | undefined {
    return this.#among(tokensOf(text));
  }

  /** `ignored` are signed links, whose random letters can spell anything. */
  findInRendered({ pieces, fixed }: Text, ignored: (string | undefined)[]): string | undefined {
    let known = this.#shortened.get(fixed);
    if (!known) {
      known = new Map([...fixed].map((piece) => [piece, this.#shorten(piece)]));
      this.#shortened.set(fixed, known);
    }
    let text = '';
    for (const piece of pieces) text += known.get(piece) ?? without(ignored, piece);
    return this.find(text);
  }

  /** A template's own text is searched once. Only its ends, which can join a value, are kept for each message. */
  #shorten(piece: string): string {
    const folded = fold(piece);
    const tokens = [...folded.matchAll(TOKEN)];
    const [afterHead, tail] = [tokens[this.#longest], tokens.at(-this.#longest - 1)];
    if (!afterHead || !tail || afterHead.index >= tail.index) return piece;
    const inside = this.#among(tokens.slice(1, -1).map(([token]) => token));
    return [folded.slice(0, afterHead.index), inside ?? [], folded.slice(tail.index + tail[0].length)].flat().join(GAP);
  }

  #among(tokens: string[]): string | undefined {
    for (let start = 0; start < tokens.length; start++) {
      let branch: Branch | undefined = this.#root;
      for (let at = start; branch && at < tokens.length; at++) {
        branch = branch.next.get(tokens[at] as string);
        if (branch?.phrase) return branch.phrase;
      }
    }
    return undefined;
  }
}
