import type { Failure } from '../provider.ts';

/** The command that a reply answers. `message` is the final dot, and `connect` all up to the login. */
export type Step = 'connect' | 'MAIL' | 'RCPT' | 'DATA' | 'message';

/** RFC 3463: no such mailbox, no such domain, bad syntax, moved, and a domain that takes no mail. */
const BAD_ADDRESS = /^5\d\d[ -]#?5\.1\.(?:1|2|3|6|10)\b/;
/** RFC 4954: a login is needed, too weak, or wrong. */
const LOGIN_CODES = [530, 534, 535, 538];
/** Postfix and others hold back a refusal of the sender or the client until RCPT, so only its words tell. */
const ABOUT_US =
  /\b5\.1\.[78]\b|relay(?:ing| access)? (?:is )?(?:denied|not (?:permitted|allowed))|unable to relay|sender (?:address rejected|verify)|client host rejected|is not verified|sending limit exceeded/i;

/** A connection that broke, or answered nonsense. */
export function broken(step: Step, detail: string): Failure {
  return step === 'message' ? { kind: 'doubt', detail } : { kind: 'retry', detail, outage: true };
}

/** Sorts a reply that refuses. */
export function sortReply(step: Step, reply: string): Failure {
  const code = Number(reply.slice(0, 3));
  const detail = reply.replace(/\s+/g, ' ').trim();
  // After MAIL, a 421 may be about this recipient alone.
  if (code === 421 && (step === 'connect' || step === 'MAIL')) return { kind: 'throttle', detail };
  if (code >= 400 && code < 500) return { kind: 'retry', detail, outage: step === 'connect' };
  if (!(code >= 500 && code < 600)) return broken(step, detail);
  // A refused login, sender or relay would fail every message alike.
  if (step === 'connect' || step === 'MAIL' || LOGIN_CODES.includes(code) || ABOUT_US.test(reply)) {
    return { kind: 'account', detail };
  }
  return { kind: BAD_ADDRESS.test(reply) ? 'bad-address' : 'final', detail };
}
