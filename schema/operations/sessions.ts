import { z } from 'zod';
import { roles } from '../words.ts';
import { memberName } from './members.ts';
import { name, operation, text, timestamp } from './operation.ts';
import { url } from './specs/fields.ts';

const password = text(1000);
const session = z.object({ token: z.string(), member: z.string(), expiresAt: timestamp });
export type Session = z.output<typeof session>;

/** The only operations that need no token. */
export const signInOperations = {
  'sessions.password': operation({
    method: 'post',
    path: '/sessions',
    summary: 'Sign in with a password',
    role: 'anyone',
    input: z.strictObject({ tenant: name, member: memberName, password }),
    output: session,
  }),
  'sessions.beginOidc': operation({
    method: 'post',
    path: '/sessions/oidc',
    summary: "Begin to sign in through OIDC: keep the ticket, and send the person's browser to the URL",
    role: 'anyone',
    input: z.strictObject({ tenant: name, redirectUri: url }),
    output: z.object({ url: z.string(), ticket: z.string() }),
  }),
  'sessions.finishOidc': operation({
    method: 'post',
    path: '/sessions/oidc/finish',
    summary: 'Finish signing in, with the ticket and the whole URL that the browser came back to',
    role: 'anyone',
    input: z.strictObject({ ticket: text(10_000), returnedTo: url }),
    output: session,
  }),
};

export const sessionOperations = {
  'me.get': operation({
    method: 'get',
    path: '/me',
    summary: 'Show whom this token acts as, and with what rights',
    role: 'viewer',
    input: z.strictObject({}),
    output: z.object({
      tenant: z.string(),
      name: z.string(),
      role: z.enum(roles),
      operator: z.boolean(),
      scopes: z.array(z.string()).nullable(),
    }),
    command: { name: 'me show' },
  }),
  'me.setPassword': operation({
    method: 'put',
    path: '/me/password',
    summary: 'Set your password, which ends your other sessions',
    role: 'viewer',
    input: z.strictObject({
      password: password.min(12, 'must have at least 12 characters'),
      current: password.optional(),
    }),
    output: z.object({}),
  }),
  'me.signOut': operation({
    method: 'post',
    path: '/me/sign-out',
    summary: 'End this session',
    role: 'viewer',
    input: z.strictObject({}),
    output: z.object({}),
    command: { name: 'me sign-out' },
  }),
};
