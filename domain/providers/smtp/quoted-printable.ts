// Quoted-printable can be encoded in pieces and joined, which base64 can't. So a template's fixed
// parts are encoded once, and each message pays only for its slots.
import { encode, wrap } from 'nodemailer/lib/qp';
import type { Text } from '../../templates/liquid.ts';

/** One less than the limit, to leave room for the sign of a soft line break. */
const WIDTH = 75;
const NEEDS_NO_ENCODING = /^(?!\.)[ -<>-~]{0,73}[!-<>-~]$/;

interface Piece {
  text: string;
  firstLine: number;
  /** Undefined where it is all one line. */
  lastLine?: number;
}

const encodedParts = new WeakMap<Text['fixed'], Piece[]>();

function encodePiece(plain: string): Piece {
  if (plain === '' || NEEDS_NO_ENCODING.test(plain)) return { text: plain, firstLine: plain.length };
  // With no line that starts with a dot, SMTP's dot-stuffing has nothing to do.
  const text = wrap(encode(plain.replace(/\r\n?|\n/g, '\r\n')), WIDTH - 2).replace(/^\./gm, '=2E');
  const firstBreak = text.indexOf('\r\n');
  if (firstBreak < 0) return { text, firstLine: text.length };
  return { text, firstLine: firstBreak, lastLine: text.length - text.lastIndexOf('\r\n') - 2 };
}

export function quotedPrintable({ fixed, slots }: Text): string {
  let parts = encodedParts.get(fixed);
  if (!parts) {
    parts = fixed.map(encodePiece);
    encodedParts.set(fixed, parts);
  }

  let encoded = '';
  let column = 0;
  function append({ text, firstLine, lastLine }: Piece): void {
    if (column + firstLine > WIDTH) {
      encoded += '=\r\n';
      column = 0;
    }
    encoded += text;
    column = lastLine ?? column + firstLine;
  }
  for (const [index, part] of parts.entries()) {
    append(part);
    if (index < slots.length) append(encodePiece(slots[index] as string));
  }
  return encoded;
}
