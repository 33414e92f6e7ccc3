// The authorisation-code flow with PKCE. The client keeps the sealed ticket between the two steps,
// so the server keeps nothing, and a sign-in can only be finished by whoever began it.
import { and, eq, isNull, type SQL } from 'drizzle-orm';
import * as oidc from 'openid-client';
import type { Platform } from '../../infra/platform.ts';
import { members } from '../../schema/db/access.ts';
import type { CheckedInput, Output } from '../../schema/operations/index.ts';
import { Refusal } from '../../schema/operations/refusal.ts';
import type { Session } from '../../schema/operations/sessions.ts';
import { normaliseAddress } from '../audiences/addresses.ts';
import { findMember, openSession, throttled } from './sessions.ts';

const TICKET_START = 'oidc ';
const FINISH_WITHIN_MS = 600_000;

interface Ticket {
  tenant: string;
  pkceCodeVerifier: string;
  expectedState: string;
  expectedNonce: string;
  until: number;
}

const discovered = new WeakMap<Platform['settings'], oidc.Configuration>();

async function configurationOf({ settings }: Platform): Promise<oidc.Configuration> {
  const { FANFARE_OIDC_ISSUER: issuer, FANFARE_OIDC_CLIENT_ID: id, FANFARE_OIDC_CLIENT_SECRET: secret } = settings;
  if (!issuer || !id) throw new Refusal('not-found', 'The platform operator has not set up OIDC.');
  // The settings allow plain HTTP only on loopback.
  const options = { execute: issuer.startsWith('http:') ? [oidc.allowInsecureRequests] : [], timeout: 10 };
  const configuration =
    discovered.get(settings) ??
    (await oidc.discovery(
      new URL(issuer),
      id,
      undefined,
      secret ? oidc.ClientSecretBasic(secret) : oidc.None(),
      options,
    ));
  discovered.set(settings, configuration);
  return configuration;
}

export async function beginOidc(
  platform: Platform,
  { tenant, redirectUri }: CheckedInput<'sessions.beginOidc'>,
): Promise<Output<'sessions.beginOidc'>> {
  const ticket: Ticket = {
    tenant,
    pkceCodeVerifier: oidc.randomPKCECodeVerifier(),
    expectedState: oidc.randomState(),
    expectedNonce: oidc.randomNonce(),
    until: Date.now() + FINISH_WITHIN_MS,
  };
  const url = oidc.buildAuthorizationUrl(await configurationOf(platform), {
    redirect_uri: redirectUri,
    scope: 'openid email',
    state: ticket.expectedState,
    nonce: ticket.expectedNonce,
    code_challenge: await oidc.calculatePKCECodeChallenge(ticket.pkceCodeVerifier),
    code_challenge_method: 'S256',
  });
  return { url: url.href, ticket: platform.secrets.seal(TICKET_START + JSON.stringify(ticket)) };
}

export function finishOidc(
  platform: Platform,
  { ticket: sealed, returnedTo }: CheckedInput<'sessions.finishOidc'>,
  origin: string,
): Promise<Session> {
  return throttled(platform, { origin }, async () => {
    const opened = platform.secrets.open(sealed);
    const ticket: Ticket | undefined = opened?.startsWith(TICKET_START)
      ? JSON.parse(opened.slice(TICKET_START.length))
      : undefined;
    if (!ticket || ticket.until < Date.now())
      throw new Refusal('unauthenticated', 'The ticket is wrong, or more than ten minutes old.');
    const { subject, email } = await identify(await configurationOf(platform), new URL(returnedTo), ticket);

    // An address can pass to another person. So it finds a member once, and the issuer's own id does from then on.
    const member =
      (await findMember(platform.db, ticket.tenant, eq(members.subject, subject))) ??
      (email &&
        (await findMember(platform.db, ticket.tenant, and(eq(members.email, email), isNull(members.subject)) as SQL)));
    if (!member)
      throw new Refusal('unauthenticated', `No member of ${ticket.tenant} has this account's verified email address.`);
    await platform.db.update(members).set({ subject }).where(eq(members.id, member.id));
    return openSession(platform, member, 'oidc');
  });
}

async function identify(
  configuration: oidc.Configuration,
  returnedTo: URL,
  checks: Ticket,
): Promise<{ subject: string; email?: string }> {
  try {
    const granted = await oidc.authorizationCodeGrant(configuration, returnedTo, checks);
    const token = granted.claims() as oidc.IDToken;
    const claims = token.email ? token : await oidc.fetchUserInfo(configuration, granted.access_token, token.sub);
    const email = claims.email_verified === true && normaliseAddress('email', String(claims.email));
    return { subject: `${token.iss} ${token.sub}`, email: typeof email === 'string' ? email : undefined };
  } catch (error) {
    const { error: code, message } = error as Error & { error?: string };
    throw new Refusal('unauthenticated', `The sign-in could not be confirmed: ${code ?? message}.`);
  }
}
