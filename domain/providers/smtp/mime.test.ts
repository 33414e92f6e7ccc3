import * as fc from 'fast-check';
import PostalMime from 'postal-mime';
import { expect, test } from 'vitest';
import { join } from '../../templates/liquid.ts';
import { createComposer } from './mime.ts';

const plain = (text) => ({ pieces: [text], fixed: new Set() });
const compose = (content, fields) =>
  createComposer(String)({ id: 'id', to: 'ann@example.com', from: 'news@example.com', content, ...fields }).source;

test('any text in any script survives, in lines that SMTP carries untouched', async () => {
  const unit = fc.constantFrom(
    'a',
    'word ',
    ' ',
    '\t',
    '.',
    '\n',
    '\n.\n',
    '=',
    '=?utf-8?Q?x?=',
    '--=_fanfare',
    'é',
    '安',
    'ع',
    '😀',
    'x'.repeat(71),
  );
  const piece = fc.string({ unit, maxLength: 40 });
  const text = fc.array(fc.tuple(piece, piece), { maxLength: 4 }).map((pairs) => ({
    pieces: [...pairs.flat(), '|'],
    fixed: new Set(pairs.map(([fixed]) => fixed)),
  }));
  const property = fc.asyncProperty(text, text, text, async (subject, html, body) => {
    const source = compose({ subject, html, text: body });
    const mail = await PostalMime.parse(source);
    const lines = (found) => found.replaceAll('\r\n', '\n').replace(/\n$/, '');
    expect(mail.subject.replace(/ +/g, ' ')).toBe(join(subject).replace(/\s+/g, ' ').trim());
    expect(lines(mail.html)).toBe(join(html));
    expect(lines(mail.text)).toBe(join(body));
    expect(source.split('\r\n').filter((line) => !/^(?!\.)[\t -~]{0,78}$/.test(line))).toEqual([]);
  });
  await fc.assert(property, { seed: 2027, numRuns: 500 });
});

test("a subject can't add a header", async () => {
  const mail = await PostalMime.parse(compose({ subject: plain('Hi\r\nBcc: eve@example.com'), text: plain('x') }));
  expect([mail.subject, mail.bcc]).toEqual(['Hi Bcc: eve@example.com', undefined]);
});

test.each([
  ['Müller & Söhne <news@example.com>', 'Müller & Söhne'],
  ['Shop (NL): News <news@example.com>', 'Shop (NL): News'],
  ['Shop, Inc. <news@example.com>', 'Shop, Inc.'],
  ['"The \\"Shop\\"" <news@example.com>', 'The "Shop"'],
])('the sender %s keeps its name', async (from, name) => {
  const mail = await PostalMime.parse(
    compose({ subject: plain('Hi'), text: plain('x') }, { from, replyTo: 'help@example.com' }),
  );
  expect([mail.from, mail.replyTo[0].address]).toEqual([{ name, address: 'news@example.com' }, 'help@example.com']);
});
