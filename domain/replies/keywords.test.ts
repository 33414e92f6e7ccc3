import { expect, test } from 'vitest';
import { meaningOf } from './keywords.ts';

test.each([
  [
    'stop',
    [
      'STOP',
      ' Stop. ',
      '"stop"!',
      'ＳＴＯＰ',
      'opt-out',
      'Please stop',
      'stop texting me 😡',
      'Unsubscribe me',
      'STOP SHOP',
      'Stop Example Shop',
      'stop 4411',
      'TD',
      '退订。',
    ],
  ],
  ['start', ['START', 'unstop\n']],
  [undefined, ['', 'yes', 'Cancel my order', 'stop by tomorrow', "don't stop", 'When does the sale start', 'The end']],
])('what means %s', (meaning, texts) => {
  expect(texts.map(meaningOf)).toEqual(texts.map(() => meaning));
});
