import { hash } from 'node:crypto';
import { addressHash } from '../audiences/addresses.ts';

const FINGERPRINT = /^sha256:(?:0|-?[1-9]\d{0,9}):[0-9a-f]{64}$/;

/**
 * Stands for an address that must be recognised without being kept. The short hash in the middle
 * is indexed, so that sending needs the costly one only for a likely match.
 */
export function fingerprint(address: string): string {
  return address.startsWith('sha256:') ? address : `sha256:${addressHash(address)}:${hash('sha256', address)}`;
}

export function isFingerprint(text: string): boolean {
  const short = Number(text.split(':')[1]);
  return FINGERPRINT.test(text) && short === (short | 0);
}
