import {
  Client,
  Connection,
  type ConnectionOptions,
  WorkflowExecutionAlreadyStartedError,
  WorkflowNotFoundError,
} from '@temporalio/client';
import type { Logger } from 'pino';
import { startOptions, workflowId } from '../../schema/temporal/ids.ts';
import { type Workflows, wakeUps } from '../../schema/temporal/workflows.ts';
import { taskQueue } from '../../temporal.config.ts';
import type { Settings } from '../settings.ts';
import { tlsFiles } from './tls.ts';

const DEADLINE_MS = 2000;

export interface Temporal {
  client: Client;
  connection: Connection;
  /** Does nothing if the workflow is running already. */
  start<Name extends keyof Workflows>(name: Name, ref: Workflows[Name]): Promise<void>;
  /** Tells a workflow to read Postgres now. It does so by itself before long, so this never fails. */
  wake<Name extends keyof typeof wakeUps>(name: Name, ref: Workflows[Name]): Promise<void>;
  /** Gives up on a call after a moment, for callers that someone is waiting on. */
  promptly<Result>(call: () => Promise<Result>): Promise<Result>;
  check(): Promise<unknown>;
  close(): Promise<void>;
}

/** For the client and the worker alike. An API key implies TLS, and Temporal Cloud routes it by the namespace. */
export function temporalAccess(
  settings: Settings,
): Pick<ConnectionOptions, 'address' | 'tls'> & { apiKey?: string; metadata: Record<string, string> } {
  const { TEMPORAL_API_KEY: apiKey, TEMPORAL_TLS_SERVER_NAME: serverNameOverride } = settings;
  const files = tlsFiles(settings, 'TEMPORAL');
  const { ca, cert: crt, key } = files ?? {};
  const secure = settings.TEMPORAL_TLS ?? Boolean(files || apiKey);
  return {
    address: settings.TEMPORAL_ADDRESS,
    tls: secure && { serverRootCACertificate: ca, clientCertPair: crt && key && { crt, key }, serverNameOverride },
    apiKey,
    metadata: { 'temporal-namespace': settings.TEMPORAL_NAMESPACE },
  };
}

export function connectTemporal(settings: Settings, log: Logger): Temporal {
  const connection = Connection.lazy({
    ...temporalAccess(settings),
    connectTimeout: DEADLINE_MS,
    channelArgs: { 'grpc.max_reconnect_backoff_ms': 1000 },
  });
  const client = new Client({ connection, namespace: settings.TEMPORAL_NAMESPACE });
  const promptly = <Result>(call: () => Promise<Result>): Promise<Result> =>
    connection.withDeadline(Date.now() + DEADLINE_MS, call);

  return {
    client,
    connection,
    promptly,
    async start(name, ref) {
      await promptly(() =>
        client.workflow.start<(ref: unknown) => Promise<void>>(name, { ...startOptions(name, ref), taskQueue }),
      ).catch((error: unknown) => {
        if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
      });
    },
    async wake(name, ref) {
      await promptly(() => client.workflow.getHandle(workflowId(name, ref)).signal(wakeUps[name])).catch(
        (err: unknown) => {
          if (!(err instanceof WorkflowNotFoundError)) log.warn({ err }, `A ${name} workflow could not be signalled`);
        },
      );
    },
    check: () =>
      promptly(() => connection.workflowService.describeNamespace({ namespace: settings.TEMPORAL_NAMESPACE })),
    close: () => connection.close(),
  };
}
