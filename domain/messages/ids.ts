import type { Channel } from '../../schema/words.ts';
import { derivedId } from '../plans/derived-id.ts';

export function messageIdPrefix({ planId, channel }: { planId: string; channel: Channel }): string {
  return derivedId('messages', planId, channel).slice(0, -8);
}

/** A UUID whose last digits are the row's line in the audience file. */
export function messageId(prefix: string, line: number): string {
  return prefix + line.toString(16).padStart(8, '0');
}

/** Takes an id in lower case. */
export function splitId(id: string): { prefix: string; line: number } {
  return { prefix: id.slice(0, -8), line: Number.parseInt(id.slice(-8), 16) };
}
