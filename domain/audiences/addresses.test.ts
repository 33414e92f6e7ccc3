import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { normaliseAddress } from './addresses.ts';

test.each([
  ['+44 7912 345678'],
  ['+44 (0)7912-345678'],
  ['+4407912345678'],
  ['0044 7912 345678'],
  ["'+447912345678"],
  ['="+447912345678"'],
  ['\u202A+44\u00A07912\u2011345678\u202C'],
  ['＋４４７９１２３４５６７８'],
  ['07912 345678', 'GB'],
  ['447912345678', 'GB'],
  ['0044 7912 345678', 'US'],
])('%s is one number', (typed, country) => {
  expect(normaliseAddress('sms', typed, country)).toBe('+447912345678');
});

test.each([
  ['4.47912E+11', 'scientific notation'],
  ['4,47912E+11', 'scientific notation'],
  ['07912 345678', 'no country code'],
  ['+44 79', 'too few or too many'],
  ['+447912345678 ext 2', 'not a phone number'],
  ['31612345678', 'could be +4931612345678 or +31612345678', 'DE'],
  ['030 1234567/68', 'two numbers', 'DE'],
  ['0000000000', 'too few or too many', 'GB'],
])('%s is never guessed at', (typed, problem, country) => {
  expect(normaliseAddress('sms', typed, country).problem).toContain(problem);
});

test.each([
  ['Ann.Lee@Example.COM', 'ann.lee@example.com'],
  ['Ann <ann@example.com>', 'ann@example.com'],
  ['mailto:ann@example.com\u200B', 'ann@example.com'],
  ["o'neil@bücher.example", "o'neil@xn--bcher-kva.example"],
])('%s is %s', (typed, address) => {
  expect(normaliseAddress('email', typed)).toBe(address);
});

test.each([
  'ann',
  'ann@example',
  'a..b@example.com',
  'a@example.com/b',
  'a@example.com,b@example.com',
  'a@example.com\r\nDATA',
])('%j is not an email address', (typed) => expect(normaliseAddress('email', typed)).toHaveProperty('problem'));

test('a normalised address stays as it is, and is safe in a command and in JSON', async () => {
  const piece = fc.string({ unit: fc.constantFrom(...'aaaaaBBé安..-+\'"<> \\\n'), minLength: 1, maxLength: 4 });
  const property = fc.property(piece, piece, (local, domain) => {
    const address = normaliseAddress('email', `${local}@${domain}.com`);
    fc.pre(typeof address === 'string');
    expect(normaliseAddress('email', address)).toBe(address);
    expect(address).not.toMatch(/[\s<>"\\]/);
  });
  await fc.assert(property, { seed: 2027, numRuns: 1000 });
});
