import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { parseEnv } from 'node:util';
import { type Client, createClient } from '../schema/operations/client.ts';
import { transport } from './transport.ts';

/** Where `fanfare dev` keeps its stack unless told otherwise. */
export function defaultStackDir(): string {
  return process.env.FANFARE_DIR || join(process.env.XDG_DATA_HOME || join(homedir(), '.local', 'share'), 'fanfare');
}

/** The environment, or the local stack's where it names no server. */
export function clientEnvironment(): NodeJS.ProcessEnv {
  const path = join(defaultStackDir(), 'env');
  // The local token is never sent to a server that the environment names.
  if (process.env.FANFARE_URL || !existsSync(path)) return process.env;
  return { ...parseEnv(readFileSync(path, 'utf8')), ...process.env };
}

export function connect(env = clientEnvironment()): Client {
  if (!env.FANFARE_URL) throw new Error('Set FANFARE_URL and FANFARE_TOKEN, or start a local stack with: fanfare dev');
  if (!env.FANFARE_TOKEN) throw new Error('FANFARE_URL is set, but FANFARE_TOKEN is not.');
  return createClient(env.FANFARE_URL, env.FANFARE_TOKEN, transport);
}
