import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import type { Command } from 'commander';
import type { Client } from '../schema/operations/client.ts';
import { operations } from '../schema/operations/index.ts';
import type { Session } from '../schema/operations/sessions.ts';
import { clientEnvironment, connect } from './connection.ts';
import { print } from './output.ts';
import { addCommand, addOptions } from './plain-commands.ts';

const RETURN_WITHIN_MS = 600_000;

/** From the terminal, unseen, or a line each from standard input. Never from an argument, which others can read. */
async function askSecrets(...questions: string[]): Promise<string[]> {
  if (!process.stdin.isTTY) return (await text(process.stdin)).split(/\r?\n/);
  const { default: ask } = await import('@inquirer/password');
  const answers: string[] = [];
  for (const message of questions) answers.push(await ask({ message }, { output: process.stderr }));
  return answers;
}

/** RFC 8252: the browser comes back to a port on this machine. */
async function signInByBrowser(client: Client, tenant: string, port: number): Promise<Session> {
  const redirectUri = `http://127.0.0.1:${port}/`;
  const returned = Promise.withResolvers<string>();
  const { createServer } = await import('node:http');
  const server = createServer(({ url = '' }, response) => {
    response
      .writeHead(200, { 'content-type': 'text/plain', connection: 'close' })
      .end('You can go back to the terminal.');
    if (url.startsWith('/?')) returned.resolve(redirectUri + url.slice(1));
  });
  await once(server.listen(port, '127.0.0.1'), 'listening');
  const timer = setTimeout(() => returned.reject(new Error('Nobody signed in within ten minutes.')), RETURN_WITHIN_MS);
  try {
    const { url, ticket } = await client('sessions.beginOidc', { tenant, redirectUri });
    console.error(`Open this in your browser: ${url}`);
    return await client('sessions.finishOidc', { ticket, returnedTo: await returned.promise });
  } finally {
    clearTimeout(timer);
    server.close().closeAllConnections();
  }
}

export async function signInLink(
  env: NodeJS.ProcessEnv,
  expiresIn?: string,
): Promise<{ url: string; expiresAt: string }> {
  const { path, expiresAt } = await connect(env)('me.link', { expiresIn });
  return { url: new URL(path, env.FANFARE_URL).href, expiresAt };
}

export function addSignIn(program: Command): void {
  addCommand(program, 'me sign-in')
    .description('Sign in, and print a token for FANFARE_TOKEN')
    .requiredOption('--tenant <name>')
    .option('--member <name>', 'sign in with a password; without this, through OIDC')
    .option('--port <port>', 'that the browser comes back to', '8765')
    .action(async ({ tenant, member, port }, command: Command) => {
      const client = connect({ ...clientEnvironment(), FANFARE_TOKEN: 'none' });
      const [password = ''] = member ? await askSecrets('Password:') : [];
      const session = await (member
        ? client('sessions.password', { tenant, member, password })
        : signInByBrowser(client, tenant, Number(port)));
      print(command, session, () => session.token);
    });

  const link = addCommand(program, 'me link').description(operations['me.link'].summary);
  addOptions(link, operations['me.link']);
  link.action(async (options) => {
    const env = clientEnvironment();
    const made = await signInLink(env, options.expiresIn);
    print(link, made, () => made.url);
  });

  addCommand(program, 'me set-password')
    .description('Set your password; standard input can give the new one and the current one, a line each')
    .action(async (_options, command: Command) => {
      const [password = '', current] = await askSecrets('New password:', 'Current password, if you have one:');
      print(
        command,
        await connect()('me.setPassword', { password, current: current || undefined }),
        () => 'Your password is set.',
      );
    });
}
