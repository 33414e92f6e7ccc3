// Finds the links in a rendered message. A template's own text is searched once, and not for each message.
import { decodeHTMLAttribute } from 'entities';
import { join, type Text } from '../templates/liquid.ts';
import { LINKS } from '../templates/utm.ts';

const MAX_URL_LENGTH = 4000;
const MARKS = /<a\s(?:[^<>]{0,2000}?\s)?href\s*=\s*(["'])|(?=<\/body\s*>)/gi;

export interface Link {
  url: string;
  /** A placeholder has a part in it. */
  personal: boolean;
}

/** Where the image that reports an open goes. */
export const PIXEL: Link = { url: '', personal: false };

export interface Cut {
  parts: (string | Link)[];
  /** It grows as the template's branches are met. */
  fixed: Set<string>;
}

interface Piece {
  parts: Cut['parts'];
  /** It ends within a link's address, of which this is the start. */
  open?: { quote: string; written: string };
}

function linkTo(written: string, personal: boolean): Link | undefined {
  const url = URL.parse(written.trim());
  return url && /^https?:$/.test(url.protocol) && url.href.length <= MAX_URL_LENGTH
    ? { url: url.href, personal }
    : undefined;
}

function cutPiece(text: string): Piece {
  const parts: Cut['parts'] = [];
  let from = 0;
  for (const { 0: mark, 1: quote, index } of text.matchAll(MARKS)) {
    const start = index + mark.length;
    const end = quote ? text.indexOf(quote, start) : start;
    if (index < from) continue;
    if (quote && end < 0)
      return { parts: [...parts, text.slice(from, start)], open: { quote, written: text.slice(start) } };
    const link = quote ? linkTo(decodeHTMLAttribute(text.slice(start, end)), false) : PIXEL;
    if (!link) continue;
    parts.push(text.slice(from, start), link);
    from = end;
  }
  return { parts: [...parts, text.slice(from)] };
}

type Known = { pieces: Map<string, Piece>; fixed: Set<string> };
const cutOnce = new WeakMap<Text['fixed'], Known>();

function knownOf(fixed: Text['fixed']): Known {
  const known = cutOnce.get(fixed);
  return known ?? (cutOnce.set(fixed, { pieces: new Map(), fixed: new Set() }).get(fixed) as Known);
}

/** A link that is exactly `spared` stays text. Every mail has one to unsubscribe, and parsing it would be wasted. */
export function cutHtml({ pieces, fixed }: Text, spared?: string): Cut {
  const known = knownOf(fixed);
  const parts: Cut['parts'] = [];
  let open: Piece['open'];
  for (let text of pieces) {
    const isFixed = fixed.has(text);
    if (open) {
      const end = isFixed ? text.indexOf(open.quote) : -1;
      const written = open.written + (end < 0 ? text : text.slice(0, end));
      open = end < 0 ? { ...open, written } : undefined;
      if (open) continue;
      parts.push((written !== spared && linkTo(decodeHTMLAttribute(written), true)) || written);
      text = text.slice(end);
    }
    if (!isFixed) {
      parts.push(text);
      continue;
    }
    let piece = known.pieces.get(text);
    if (!piece) {
      piece = cutPiece(text);
      known.pieces.set(text, piece);
      for (const part of piece.parts) if (typeof part === 'string') known.fixed.add(part);
    }
    for (const part of piece.parts) parts.push(part);
    open = piece.open;
  }
  if (open) parts.push(open.written);
  if (!parts.includes(PIXEL)) parts.push(PIXEL);
  return { parts, fixed: known.fixed };
}

export function searchPlain(given: Text, urlValues: string[]): Cut['parts'] {
  const { pieces, fixed } = given;
  const text = join(given);
  const parts: Cut['parts'] = [];
  let [from, at, start] = [0, 0, 0];
  for (const { 0: written, index } of text.matchAll(LINKS.plain)) {
    while (start + (pieces[at] as string).length <= index) start += (pieces[at++] as string).length;
    const piece = pieces[at] as string;
    const isOurs = fixed.has(piece) || (start === index && urlValues.includes(piece));
    // Where words follow without a space, nobody can tell where the link ends.
    const link =
      isOurs &&
      /^[!-~]+$/.test(written) &&
      linkTo(written, !fixed.has(piece) || index + written.length > start + piece.length);
    if (!link) continue;
    parts.push(text.slice(from, index), link);
    from = index + written.length;
  }
  return from === 0 ? pieces : [...parts, text.slice(from)];
}

/** Takes only links that the template begins, or that are the value of one of its `url` variables. A name that is a link stays text. */
export function cutPlain(given: Text, urlValues: string[]): Cut {
  const { pieces, fixed } = given;
  const known = knownOf(fixed);
  const parts: Cut['parts'] = [];
  for (const [at, text] of pieces.entries()) {
    let piece = known.pieces.get(text);
    if (!piece && fixed.has(text)) {
      // Its last word may be a link, or the start of one, that goes on in the next piece.
      const mayGoOn = /http|h$|ht$|htt$/i.test(text.split(/\s/).at(-1) as string);
      piece = {
        parts: searchPlain({ pieces: [text], fixed }, []),
        open: mayGoOn ? { quote: '', written: '' } : undefined,
      };
      known.pieces.set(text, piece);
      for (const part of piece.parts) if (typeof part === 'string') known.fixed.add(part);
    }
    if (piece ? piece.open && at < pieces.length - 1 : text.includes(':'))
      return { parts: searchPlain(given, urlValues), fixed: known.fixed };
    for (const part of piece?.parts ?? [text]) parts.push(part);
  }
  return { parts, fixed: known.fixed };
}
