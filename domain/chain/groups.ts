// Groups follow from a hash of the rule and the person, so nothing is stored, and no crash,
// replay or later plan can move anybody.
import { addressHash } from '../audiences/addresses.ts';
import type { Job } from './job.ts';
import type { Message } from './node.ts';

/** MurmurHash3's last step. CRC is linear, so by itself it would make the same groups for every purpose. */
function mix(value: number): number {
  const first = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
  const second = Math.imul(first ^ (first >>> 13), 0xc2b2ae35);
  return second ^ (second >>> 16);
}

export function saltOf(job: Job, purpose: string): number {
  const salt = job.salts.get(purpose) ?? addressHash(`${job.ruleId} ${purpose}`);
  job.salts.set(purpose, salt);
  return salt;
}

/** The same on all of a rule's channels. */
export function personOf({ personAt }: Job, { facts, values, address }: Message): number {
  return mix(addressHash(facts?.contactId ?? (values[personAt]?.toLowerCase() || address)));
}

/** Between 0 and 1, and never either. */
export function draw(person: number, salt: number): number {
  return ((mix(person ^ salt) >>> 0) + 0.5) / 2 ** 32;
}

export function isAmong(job: Job, message: Message, purpose: string, percent: number): boolean {
  return draw(personOf(job, message), saltOf(job, purpose)) * 100 < percent;
}
