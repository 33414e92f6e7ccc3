// The carriers' words in North America and China, and what people write instead.
const STOP = /^(stop|stop ?all|unsubscribe|cancel|end|quit|revoke|opt ?out|stopp|arret|arrêt|td|r|退订|拒收)$/;
/** A sentence that can only mean it. "Cancel my order" and "stop by tomorrow" don't. */
const STOP_SENTENCE =
  /^(please |pls )?(stop (please|pls|it|now|stop\b.*|thanks|thank you|promotions|(sending|texting|messaging)\b.*)|stop|unsubscribe\b.*|opt me out\b.*)$/;
/** A sender's line may ask for its name, as in "Reply STOP SHOP". */
const STOP_NAME = /^stop (?!(by|in|over|off|at)\b)\S+( \S+)?$/;
/** Not "yes", which answers other questions too. */
const START = /^(start|unstop)$/;

export function meaningOf(text: string): 'stop' | 'start' | undefined {
  const words = text
    .slice(0, 200)
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[^\p{L}\p{M}\p{N}]+/gu, ' ')
    .trim();
  if ([STOP, STOP_SENTENCE, STOP_NAME].some((form) => form.test(words))) return 'stop';
  return START.test(words) ? 'start' : undefined;
}
