import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { WordFinder } from './words.ts';

const finder = new WordFinder(['free beer', 'ass', '100%', '最好', 'Straße', 'VIP']);

test.each([
  ['FREE\n beer!', 'free beer'],
  ['free-beer', 'free beer'],
  ['ｆｒｅｅ be\u200Ber', 'free beer'],
  ['a class of free beers', undefined],
  ['100 % sure', '100%'],
  ['1100%, or 100 more', undefined],
  ['这是最好的', '最好'],
  ['成为VIP会员', 'VIP'],
  ['STRAßE', 'Straße'],
])('%s holds %s', (text, word) => expect(finder.find(text)).toBe(word));

test("a signed link's random letters are no words", () => {
  const link = 'https://example.com/u/x-ass_y';
  expect(finder.findInRendered({ pieces: ['Stop: ', link], fixed: new Set(['Stop: ']) }, [link])).toBeUndefined();
});

test('searching in pieces finds something exactly when a pattern does in the whole', async () => {
  const piece = fc
    .array(fc.constantFrom('free', 'beer', 'as', 's', 'x', ' ', ' ', '. ', '最', '好', 'É'), {
      maxLength: 25,
      size: 'max',
    })
    .map((parts) => parts.join(''));
  const property = fc.property(fc.array(fc.tuple(piece, fc.boolean()), { maxLength: 4 }), (given) => {
    const pieces = given.map(([text]) => text);
    const fixed = new Set(given.filter(([, isFixed]) => isFixed).map(([text]) => text));
    expect(Boolean(finder.findInRendered({ pieces, fixed }, []))).toBe(
      /(?<![a-zÉ])(free[ .]+beer|ass)(?![a-zÉ])|最[ .]*好/.test(pieces.join('')),
    );
  });
  await fc.assert(property, { seed: 2027, numRuns: 5000 });
});
