import { expect, test } from 'vitest';
import { createKeyring } from './keyring.ts';

test('what an older key sealed still opens, and nothing else does', () => {
  const sealed = createKeyring(['old'], 'links').seal('安 ann');
  expect(createKeyring(['new', 'old'], 'links').open(sealed)).toBe('安 ann');
  expect(createKeyring(['new'], 'links').open(sealed)).toBeUndefined();
  expect(createKeyring(['old'], 'secrets').open(sealed)).toBeUndefined();
  for (const forged of ['', sealed.slice(0, -2), `AAAA${sealed.slice(4)}`]) {
    expect(createKeyring(['old'], 'links').open(forged)).toBeUndefined();
  }
});

test('no two seals share a nonce', () => {
  const keyring = createKeyring(['key'], 'links');
  expect(new Set(Array.from({ length: 1000 }, () => keyring.seal('same'))).size).toBe(1000);
});
