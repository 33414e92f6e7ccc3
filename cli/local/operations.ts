import { recover } from '../../domain/operations/recovery.ts';
import { bootstrap, prepareServers } from '../../domain/operations/set-up.ts';
import { resealAccounts } from '../../domain/providers/accounts.ts';
import { migrate } from '../../infra/clients/postgres.ts';
import { openPlatform, type Platform, rootCause } from '../../infra/platform.ts';
import { readSettings } from '../../infra/settings.ts';
import { name } from '../../schema/operations/operation.ts';
import { check } from '../../schema/operations/refusal.ts';

async function withPlatform<Result>(act: (platform: Platform) => Promise<Result>): Promise<Result> {
  const platform = await openPlatform(readSettings(process.env), 'cli');
  return act(platform)
    .catch((error: unknown) => Promise.reject(rootCause(error)))
    .finally(platform.close);
}

export function migrateServers(): Promise<void> {
  return withPlatform(async (platform) => {
    for await (const line of prepareServers(platform)) console.log(line);
    console.log(`Secrets: the settings of ${await resealAccounts(platform)} providers are under the first key`);
  });
}

export function bootstrapOperator(
  tenant: string,
  member: string,
): Promise<{ tenant: string; member: string; token: string }> {
  return withPlatform(async (platform) => {
    await migrate(platform.settings.DATABASE_URL);
    return { tenant, member, token: await bootstrap(platform, check(name, tenant, '--tenant'), member) };
  });
}

export function recoverPlatform(postgresIsCurrent: boolean): Promise<object> {
  return withPlatform((platform) => recover(platform, { postgresIsCurrent }));
}
