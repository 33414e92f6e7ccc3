import { randomUUID } from 'node:crypto';
import { execa } from 'execa';
import { onTestFinished } from 'vitest';
import { installPrograms } from '../../infra/local/toolchain.js';
import { FANFARE, startServe } from './processes.ts';

export const testPrograms = () => installPrograms('tests', new URL('environment.yml', import.meta.url));

/** Runs a command that needs the servers' settings, and returns what it prints. */
export async function run(env, ...args) {
  return (await execa(FANFARE, args, { env })).stdout;
}

/** The settings of an installation with its own database and topics, on the shared servers. */
export async function newInstallation(fanfare) {
  const name = `i${randomUUID().slice(0, 8)}`;
  await fanfare.query(`create database ${name}`);
  return {
    ...fanfare.env,
    DATABASE_URL: fanfare.env.DATABASE_URL.replace(/\w+$/, name),
    KAFKA_PREFIX: name,
    TEMPORAL_NAMESPACE: name,
  };
}

/** Runs `fanfare serve` until the end of the test at the latest. */
export async function serve(env, roles) {
  const serving = await startServe(env, roles ? ['--roles', roles] : []);
  onTestFinished(() => serving.isAlive() && serving.stop());
  return serving;
}
