// 3GPP TS 23.038 and 23.040. A segment holds 140 bytes, of which a header takes 6 when there are several.

const BASIC = new Set(
  '@£$¥èéùìòÇ\nØø\rÅåΔ_ΦΓΛΩΠΨΣΘΞÆæßÉ !"#¤%&\'()*+,-./0123456789:;<=>?¡ABCDEFGHIJKLMNOPQRSTUVWXYZÄÖÑÜ§¿abcdefghijklmnopqrstuvwxyzäöñüà',
);
/** Each of these takes two places. */
const EXTENDED = new Set('\f^{}\\[~]|€');
const PLACES = { 'gsm-7': { alone: 160, joined: 153 }, 'ucs-2': { alone: 70, joined: 67 } };

export interface SmsSize {
  encoding: keyof typeof PLACES;
  segments: number;
}

export function smsSize(text: string): SmsSize {
  const characters = [...text];
  const encoding = characters.every((character) => BASIC.has(character) || EXTENDED.has(character)) ? 'gsm-7' : 'ucs-2';
  const { alone, joined } = PLACES[encoding];
  let [total, segments, used] = [0, 1, 0];
  for (const character of characters) {
    const width = encoding === 'gsm-7' && EXTENDED.has(character) ? 2 : character.length;
    total += width;
    used += width;
    // A character is never split between two segments.
    if (used > joined) [segments, used] = [segments + 1, width];
  }
  return { encoding, segments: total <= alone ? 1 : segments };
}

/** True if no text of this length can need more segments, which spares nearly every message the count. */
export function surelyFits(length: number, segments: number): boolean {
  return length <= (PLACES['ucs-2'].joined - 1) * segments;
}
