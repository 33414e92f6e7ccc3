import * as fc from 'fast-check';
import { SegmentedMessage } from 'sms-segments-calculator';
import { expect, test } from 'vitest';
import { smsSize, surelyFits } from './sms.ts';

function twilios(text) {
  const { encodingName, segmentsCount } = new SegmentedMessage(text);
  return { encoding: encodingName.toLowerCase(), segments: segmentsCount };
}

test.each([
  ['a'.repeat(160), 'gsm-7', 1],
  ['a'.repeat(161), 'gsm-7', 2],
  ['€'.repeat(80), 'gsm-7', 1],
  [`${'a'.repeat(152)}€${'a'.repeat(152)}`, 'gsm-7', 3],
  ['ê'.repeat(70), 'ucs-2', 1],
  [`${'a'.repeat(66)}🙂${'a'.repeat(66)}`, 'ucs-2', 3],
])('%# is counted as the standard says', (text, encoding, segments) =>
  expect(smsSize(text)).toEqual({ encoding, segments }),
);

test("the alphabet and the counts agree with Twilio's calculator", async () => {
  const letters = Array.from({ length: 0x400 }, (_, code) => String.fromCharCode(code).repeat(81));
  expect(letters.filter((text) => smsSize(text).encoding !== twilios(text).encoding)).toEqual([]);
  const unit = fc.constantFrom('a', 'é', '€', '{', ' ', 'ç', '🙂');
  const text = fc
    .array(fc.tuple(unit, fc.nat(80)), { minLength: 1, maxLength: 6 })
    .map((runs) => runs.map(([one, times]) => one.repeat(times + 1)).join(''));
  const property = fc.property(text, (given) => {
    const size = smsSize(given);
    expect(size).toEqual(twilios(given));
    expect(surelyFits(given.length, size.segments - 1)).toBe(false);
  });
  await fc.assert(property, { seed: 2027, numRuns: 300 });
});
