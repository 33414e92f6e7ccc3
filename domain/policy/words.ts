// Aho and Corasick's automaton, over text in which words are parted by single spaces. A long list
// costs no more than a short one. And since its state is all that it knows of the text so far, what
// a template's own pieces do to a state is remembered, and each message pays only for its values.
import type { Text } from '../templates/liquid.ts';

/** Each of these is a word by itself, so phrases in scripts that have no spaces match anywhere. */
const ALONE =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}\p{S}%]/u;
/** No phrase holds it. It stands where text is left out. */
const GAP = '\uFFFD';

interface State {
  next: Map<string, State>;
  /** The longest end of this state's text that starts a phrase. */
  fallback?: State;
  afterSpace: boolean;
  phrase?: string;
}

const spellings = new Map<string, string>();

function spellingOf(character: string): string {
  let spelling = spellings.get(character);
  if (spelling !== undefined) return spelling;
  if (/\p{Cf}|\p{Variation_Selector}/u.test(character)) spelling = '';
  else if (ALONE.test(character)) spelling = ` ${character} `;
  else spelling = /[\p{L}\p{M}\p{N}]/u.test(character) ? character.toLowerCase().replace('ς', 'σ') : ' ';
  spellings.set(character, spelling);
  return spelling;
}

/** Empty where there is nothing to look for. */
export function wordsOf(phrase: string): string {
  return Array.from(phrase.replaceAll(GAP, ' ').normalize('NFKC'), spellingOf).join('').replace(/ +/g, ' ').trim();
}

/** Finds whole words and phrases, whatever their case, spacing and punctuation. */
export class WordFinder {
  readonly #root: State = { next: new Map(), afterSpace: false };
  readonly #start: State;
  readonly #known = new WeakMap<Text['fixed'], Map<string, Map<State, State>>>();

  constructor(phrases: string[]) {
    for (const phrase of phrases) {
      let state = this.#root;
      for (const letter of ` ${wordsOf(phrase)} `) {
        if (!state.next.has(letter)) state.next.set(letter, { next: new Map(), afterSpace: letter === ' ' });
        state = state.next.get(letter) as State;
      }
      state.phrase = phrase;
    }
    const queue = [this.#root];
    for (const state of queue) {
      for (const [letter, next] of state.next) {
        next.fallback = this.#step(state.fallback, letter);
        next.phrase ??= next.fallback.phrase;
        queue.push(next);
      }
    }
    this.#start = this.#step(this.#root, ' ');
  }

  find(text: string): string | undefined {
    return this.#read(this.#start, `${text} `).phrase;
  }

  /** `ignored` are signed links, whose random letters can spell anything. */
  findInRendered({ pieces, fixed }: Text, ignored: (string | undefined)[]): string | undefined {
    let known = this.#known.get(fixed);
    if (!known) {
      known = new Map([...fixed].map((piece) => [piece, new Map()]));
      this.#known.set(fixed, known);
    }
    let state = this.#start;
    for (const piece of pieces) {
      const ends = known.get(piece);
      let end = ends?.get(state);
      if (!end) {
        end = this.#read(state, ends ? piece : without(ignored, piece));
        ends?.set(state, end);
      }
      state = end;
    }
    return this.#read(state, ' ').phrase;
  }

  /** Stays at the first phrase that it finds. */
  #read(from: State, text: string): State {
    let state = from;
    for (const character of text.normalize('NFKC')) {
      for (const letter of spellingOf(character)) {
        if (state.phrase) return state;
        if (letter !== ' ' || !state.afterSpace) state = this.#step(state, letter);
      }
    }
    return state;
  }

  #step(from: State | undefined, letter: string): State {
    for (let state = from; state; state = state.fallback) {
      const next = state.next.get(letter);
      if (next) return next;
    }
    return this.#root;
  }
}

function without(ignored: (string | undefined)[], piece: string): string {
  let text = piece;
  for (const part of ignored) if (part && part.length <= text.length) text = text.replaceAll(part, GAP);
  return text;
}
