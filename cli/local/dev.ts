import { join } from 'node:path';
import { bootstrap } from '../../domain/operations/set-up.ts';
import { connectPostgres, migrate } from '../../infra/clients/postgres.ts';
import { startStack } from '../../infra/local/stack.ts';
import { saveState, writePrivate } from '../../infra/local/state.ts';
import { whenAskedToStop } from '../../infra/stopping.ts';
import { defaultRoles } from '../../workers/role.ts';
import { type Serving, serve } from '../../workers/serve.ts';

type Environment = Record<string, string>;

/** Runs `act` while a stack is up. It is all stopped after that, on a signal, or when a server can't be started again. */
export async function withLocalStack(
  dir: string,
  options: { servicesOnly?: boolean },
  act: (env: Environment) => Promise<void>,
): Promise<'done' | 'interrupted'> {
  const askedToStop = whenAskedToStop().then(() => 'interrupted' as const);
  const stack = await startStack(dir);
  let serving: Serving | undefined;
  try {
    const database = stack.env.DATABASE_URL as string;
    await migrate(database);
    const token = stack.state.token ?? (await createFirstTenant(database));
    await saveState(dir, { ...stack.state, token });
    const env = { ...stack.env, FANFARE_TOKEN: token };
    if (!options.servicesOnly) serving = await serve({ ...process.env, ...env }, defaultRoles);

    const broken = stack.broken.then((description) => Promise.reject(new Error(description)));
    if ((await Promise.race([serving?.started, askedToStop, broken])) === 'interrupted') return 'interrupted';
    return await Promise.race([act(env).then(() => 'done' as const), askedToStop, broken]);
  } finally {
    await serving?.stop();
    await stack.stop();
  }
}

async function createFirstTenant(url: string): Promise<string> {
  const { db, pool } = connectPostgres(url);
  return bootstrap({ db }, 'default', 'operator').finally(() => pool.end());
}

export async function dev(dir: string, servicesOnly: boolean): Promise<void> {
  await withLocalStack(dir, { servicesOnly }, async (env) => {
    const lines = Object.entries(env).map(([key, value]) => `${key}=${value}\n`);
    await writePrivate(join(dir, 'env'), lines.join(''));
    console.log(
      servicesOnly ? 'The servers are ready.' : `Fanfare is ready.\n  API       ${env.FANFARE_URL}/openapi.json`,
    );
    console.log(`  Temporal  ${env.TEMPORAL_UI_URL}\n  Mailpit   ${env.MAILPIT_URL}\n  Settings  ${join(dir, 'env')}`);
    await new Promise(() => {});
  });
  process.exit(0);
}
