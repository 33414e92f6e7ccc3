import { encodeWord, foldLines, quoteString } from 'nodemailer/lib/mime-funcs';
import type { Text } from '../../templates/liquid.ts';
import { subjectOf } from '../../templates/template.ts';
import type { Outgoing } from '../provider.ts';
import { parseMailbox } from '../senders.ts';
import { quotedPrintable } from './quoted-printable.ts';

/** Quoted-printable never has `=_`, so no content can end a part. */
const BOUNDARY = '=_fanfare';
/** Text that a reader would take for an encoded word is encoded too, so that it stays as it is. */
const NEEDS_ENCODING = /[^ -~]|=\?|\S{70}/;

export interface Mail {
  envelopeFrom: string;
  /** Ends with a line end, and has no line that starts with a dot. */
  source: string;
}

function encodeWords(text: string): string {
  return encodeWord(text, 'B', 60);
}

function header(name: string, value: string): string {
  const line = `${name}: ${value}`;
  return `${line.length > 76 ? foldLines(line, 76) : line}\r\n`;
}

function mailboxHeader(field: string, text: string): { line: string; address: string } {
  const { name, address } = parseMailbox(text);
  const shown = NEEDS_ENCODING.test(name) ? encodeWords(name) : quoteString(name);
  return { line: header(field, name ? `${shown} <${address}>` : address), address };
}

function part(type: string, text: Text): string {
  return `Content-Type: ${type}; charset=utf-8\r\nContent-Transfer-Encoding: quoted-printable\r\n\r\n${quotedPrintable(text)}\r\n`;
}

export function createComposer(mailIdOf: (id: string) => string): (message: Outgoing) => Mail {
  const senders = new Map<string, { lines: string; address: string; domain: string }>();
  let date = { second: 0, line: '' };

  function sender(from = '', replyTo = '') {
    const key = replyTo ? `${from}\n${replyTo}` : from;
    let found = senders.get(key);
    if (!found) {
      const { line, address } = mailboxHeader('From', from);
      const lines = line + (replyTo && mailboxHeader('Reply-To', replyTo).line);
      found = { lines, address, domain: address.slice(address.indexOf('@')) };
      senders.set(key, found);
    }
    return found;
  }

  return ({ id, to, from, replyTo, content, unsubscribeUrl }) => {
    const { lines, address, domain } = sender(from, replyTo);
    const second = Math.floor(Date.now() / 1000);
    if (second !== date.second)
      date = { second, line: `Date: ${new Date().toUTCString().replace('GMT', '+0000')}\r\n` };
    const subject = subjectOf(content) ?? '';

    let source = `${lines}To: ${to}\r\n${header('Subject', NEEDS_ENCODING.test(subject) ? encodeWords(subject) : subject)}`;
    source += `${date.line}Message-ID: <${mailIdOf(id)}${domain}>\r\nMIME-Version: 1.0\r\n`;
    if (unsubscribeUrl) {
      source += `List-Unsubscribe: <${unsubscribeUrl}>\r\nList-Unsubscribe-Post: List-Unsubscribe=One-Click\r\n`;
    }
    const text = part('text/plain', content.text);
    if (!content.html) return { envelopeFrom: address, source: source + text };
    source += `Content-Type: multipart/alternative; boundary="${BOUNDARY}"\r\n\r\n`;
    source += `--${BOUNDARY}\r\n${text}--${BOUNDARY}\r\n${part('text/html', content.html)}--${BOUNDARY}--\r\n`;
    return { envelopeFrom: address, source };
  };
}
