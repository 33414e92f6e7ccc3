import { randomBytes, scrypt, timingSafeEqual } from 'node:crypto';

/** One of the settings that OWASP gives for scrypt; it takes 32 MB. A hash names its own, so these can be raised. */
const COST = [2 ** 15, 8, 3];

function derive(password: string, salt: string, [N, r, p]: number[]): Promise<Buffer> {
  return new Promise((resolve, reject) =>
    scrypt(password.normalize('NFKC'), salt, 32, { N, r, p, maxmem: 256 << 20 }, (error, key) =>
      error ? reject(error) : resolve(key),
    ),
  );
}

export async function hashPassword(password: string): Promise<string> {
  const salt = randomBytes(16).toString('base64url');
  return [salt, (await derive(password, salt, COST)).toString('base64url'), ...COST].join(' ');
}

/** Takes as long where there is no hash, so that the time doesn't tell who exists. */
export async function isPassword(password: string, stored?: string | null): Promise<boolean> {
  const [salt = '', key, ...cost] = stored?.split(' ') ?? [];
  const derived = await derive(password, salt, key ? cost.map(Number) : COST);
  return key !== undefined && timingSafeEqual(derived, Buffer.from(key, 'base64url'));
}
