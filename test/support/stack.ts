import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startDev } from './processes.ts';

export default async function setup(project) {
  const dir = await mkdtemp(join(tmpdir(), 'fanfare-test-'));
  const dev = await startDev(dir, ['--services-only']);
  project.provide('dir', dir);
  project.provide('env', {
    ...dev.env,
    FANFARE_LEASE: '3s',
    FANFARE_TURN: '1s',
    FANFARE_RETRY_DELAYS: '200ms,400ms,600ms',
    FANFARE_WEBHOOK_DELAYS: '200ms,400ms',
    FANFARE_SWEEP_EVERY: '2s',
    FANFARE_LANE_IDLE: '1s',
    FANFARE_SHARD_ROWS: '20000',
  });
  return async () => {
    await dev.stop();
    await rm(dir, { recursive: true, force: true });
  };
}
