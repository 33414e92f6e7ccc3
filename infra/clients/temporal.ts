import { Client, Connection, WorkflowExecutionAlreadyStartedError, WorkflowNotFoundError } from '@temporalio/client';
import type { Logger } from 'pino';
import { startOptions, workflowId } from '../../schema/temporal/ids.ts';
import { type Workflows, wakeUps } from '../../schema/temporal/workflows.ts';
import { taskQueue } from '../../temporal.config.ts';
import type { Settings } from '../settings.ts';

const DEADLINE_MS = 2000;

export interface Temporal {
  client: Client;
  /** Does nothing if the workflow is running already. */
  start<Name extends keyof Workflows>(name: Name, ref: Workflows[Name]): Promise<void>;
  /** Tells a workflow to read Postgres now. It does so by itself before long, so this never fails. */
  wake<Name extends keyof typeof wakeUps>(name: Name, ref: Workflows[Name]): Promise<void>;
  /** Gives up on a call after a moment, for callers that someone is waiting on. */
  promptly<Result>(call: () => Promise<Result>): Promise<Result>;
  check(): Promise<unknown>;
  close(): Promise<void>;
}

export function connectTemporal(settings: Settings, log: Logger): Temporal {
  const connection = Connection.lazy({
    address: settings.TEMPORAL_ADDRESS,
    connectTimeout: DEADLINE_MS,
    channelArgs: { 'grpc.max_reconnect_backoff_ms': 1000 },
  });
  const client = new Client({ connection, namespace: settings.TEMPORAL_NAMESPACE });
  const promptly = <Result>(call: () => Promise<Result>): Promise<Result> =>
    connection.withDeadline(Date.now() + DEADLINE_MS, call);

  return {
    client,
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
