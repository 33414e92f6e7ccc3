import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { z } from 'zod';
import { check } from '../../schema/operations/refusal.ts';
import { startDev } from '../support/processes.ts';
import { runChaos } from './run.ts';
import { runSharding } from './sharding.ts';

const text = { type: 'string' };
const { values } = parseArgs({ options: { seed: text, rows: text, faults: text, sharding: { type: 'boolean' } } });
const count = z.coerce.number().int().min(1);
const { seed, rows, faults } = check(
  z.object({
    seed: z.coerce.number().int().default(1),
    rows: count.max(10_000_000).default(values.sharding ? 10_000_000 : 1_000_000),
    faults: count.max(1000).default(30),
  }),
  values,
);

async function sending(dir, stackEnv) {
  // The default delays would only make the run wait for its last few rows.
  const env = { ...stackEnv, FANFARE_RETRY_DELAYS: '1s,3s,5s,10s,20s' };
  const { sms, email, slowestResumeMs, pauses, broken } = await runChaos({
    dir,
    env,
    seed,
    rows,
    faultCount: faults,
    say: console.log,
  });
  const line = ({ sent, unknown, failed, duplicates, lost }) =>
    `${sent} sent, ${unknown} unknown, ${failed} failed, ${duplicates} twice, ${lost} lost`;
  const figures = `SMS ${line(sms)}; email ${line(email)}; slowest resume ${(slowestResumeMs / 1000).toFixed(1)} s; ${pauses} pauses`;
  return { broken, figures: `seed ${seed}, ${faults} faults: ${figures}` };
}

async function sharding(_dir, env) {
  const { killedAt, redone, broken } = await runSharding({ env, rows });
  return {
    broken,
    figures: `${rows} rows, sharding killed at ${(killedAt * 100).toFixed(1)}%, at most ${(redone * 100).toFixed(1)}% done again`,
  };
}

const dir = await mkdtemp(join(tmpdir(), 'fanfare-chaos-'));
const dev = await startDev(dir, ['--services-only']);
const { broken, figures } = await (values.sharding ? sharding : sending)(dir, dev.env).catch((error) => {
  console.error(error);
  return { broken: ['the run ended'], figures: error.message };
});
await dev.stop();
await rm(dir, { recursive: true, force: true });
console.log(`chaos: ${broken.length === 0 ? 'met' : `MISSED (not true: ${broken.join('; ')})`}: ${figures}`);
process.exit(broken.length === 0 ? 0 : 1);
