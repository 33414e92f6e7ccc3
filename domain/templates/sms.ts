// 3GPP TS 23.038 and 23.040. A segment holds 140 bytes, of which a header takes 6 when there are several.

const GSM = /^[\n\f\r -_a-~£¥èéùìòÇØøÅåΔΦΓΛΩΠΨΣΘΞÆæßÉ¤¡ÄÖÑÜ§¿äöñüà€]*$/;
/** What takes two places, in each encoding. */
const WIDE = { 'gsm-7': /[\f^{}\\[~\]|€]/, 'ucs-2': /[^\0-\uFFFF]/u };
const PLACES = { 'gsm-7': { alone: 160, joined: 153 }, 'ucs-2': { alone: 70, joined: 67 } };

export interface SmsSize {
  encoding: keyof typeof PLACES;
  segments: number;
}

export function smsSize(text: string): SmsSize {
  const encoding = GSM.test(text) ? 'gsm-7' : 'ucs-2';
  const { alone, joined } = PLACES[encoding];
  if (!WIDE[encoding].test(text))
    return { encoding, segments: text.length <= alone ? 1 : Math.ceil(text.length / joined) };
  let [total, segments, used] = [0, 1, 0];
  for (const character of text) {
    const width = WIDE[encoding].test(character) ? 2 : 1;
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
