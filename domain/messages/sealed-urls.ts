import type { Platform } from '../../infra/platform.ts';

const TEST_TOKEN = /^test-*$/;
/** In bytes: the cipher's nonce and its tag. */
const SEAL_LENGTH = 28;

/** A simulated link names nobody, so it can change nothing. It is as long as the real one, for counting SMS segments. */
export function sealedUrl({ links, settings }: Platform, path: string, content: string, simulated = false): string {
  const token = simulated
    ? 'test'.padEnd(Math.ceil(((Buffer.byteLength(content) + SEAL_LENGTH) * 4) / 3), '-')
    : links.seal(content);
  return `${settings.FANFARE_PUBLIC_URL}${path}/${token}`;
}

export function isTestToken(token: string): boolean {
  return TEST_TOKEN.test(token);
}
