import { setTimeout as sleep } from 'node:timers/promises';
import { isGrpcServiceError } from '@temporalio/client';
import { eq } from 'drizzle-orm';
import { lock, migrate } from '../../infra/clients/postgres.ts';
import type { Platform } from '../../infra/platform.ts';
import { members } from '../../schema/db/access.ts';
import { detailsTopic, suppressionsTopic } from '../../schema/kafka/topics.ts';
import { Refusal } from '../../schema/operations/refusal.ts';
import { searchAttributes } from '../../temporal.config.ts';
import { createTenant } from '../access/members.ts';

const GRPC = { notFound: 5, permissionDenied: 7, unimplemented: 12 };
const KEYWORD = 2;
const KEEP_HISTORY_SECONDS = 30 * 86_400;

function failedWith(error: unknown, ...codes: number[]): boolean {
  return isGrpcServiceError(error) && codes.includes(error.code);
}

/** Prepares each server, and says what it has done. Running it again does no harm. */
export async function* prepareServers(platform: Platform): AsyncGenerator<string> {
  const { settings, kafka, store, redis } = platform;
  await migrate(settings.DATABASE_URL);
  yield 'Postgres: migrated';
  await redis.ping();
  yield 'Redis: reachable';
  for (const topic of [detailsTopic, suppressionsTopic]) await kafka.ensureTopic(topic);
  yield 'Kafka: the topics exist';
  await store.write('probe', Buffer.from('probe'));
  await store.read('probe', 0, 5);
  await store.remove('probe');
  yield 'Object store: can be written and read';
  yield `Temporal: ${await prepareNamespace(platform)}`;
}

async function prepareNamespace({ temporal, settings: { TEMPORAL_NAMESPACE: namespace } }: Platform): Promise<string> {
  const { workflowService, operatorService } = temporal.connection;
  await temporal.check().catch(async (error: unknown) => {
    if (!failedWith(error, GRPC.notFound)) throw error;
    const workflowExecutionRetentionPeriod = { seconds: KEEP_HISTORY_SECONDS as never };
    await workflowService.registerNamespace({ namespace, workflowExecutionRetentionPeriod });
  });

  const names = Object.values(searchAttributes);
  // A new namespace, and then its attributes, take some seconds to reach every part of the server.
  for (let tries = 60; ; tries--) {
    try {
      await temporal.client.workflow.count(names.map((name) => `${name}=''`).join(' or '));
      return `the namespace ${namespace} has its search attributes`;
    } catch (error) {
      if (tries === 0) throw error;
    }
    try {
      const { customAttributes } = await operatorService.listSearchAttributes({ namespace });
      const missing = names.filter((name) => !(name in customAttributes)).map((name) => [name, KEYWORD]);
      if (missing.length > 0)
        await operatorService.addSearchAttributes({ namespace, searchAttributes: Object.fromEntries(missing) });
    } catch (error) {
      if (failedWith(error, GRPC.permissionDenied, GRPC.unimplemented)) {
        throw new Error(
          `Temporal doesn't let Fanfare add search attributes. Add these to ${namespace} as Keyword: ${names.join(', ')}.`,
        );
      }
      if (!failedWith(error, GRPC.notFound)) throw error;
    }
    await sleep(500);
  }
}

/** Creates the first tenant with the platform operator, and returns their token. */
export function bootstrap({ db }: Pick<Platform, 'db'>, tenant: string, name: string): Promise<string> {
  return db.transaction(async (tx) => {
    await lock(tx, 'bootstrap');
    if ((await tx.$count(members, eq(members.operator, true))) > 0) {
      throw new Refusal('conflict', 'This platform has its operator already.');
    }
    return createTenant(tx, tenant, { name, operator: true });
  });
}
