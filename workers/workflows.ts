import { Context } from '@temporalio/activity';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { createActivities } from '../activities/index.ts';
import { ensureStandingSchedules } from '../domain/operations/standing-schedules.ts';
import { traceOf } from '../domain/watching/traces.ts';
import { temporalAccess } from '../infra/clients/temporal.ts';
import { rootCause } from '../infra/platform.ts';
import { repeat } from '../infra/repeat.ts';
import { slowQueues, taskQueue } from '../temporal.config.ts';
import { workflowBundle } from './bundle.ts';
import type { Role } from './role.ts';

const ENSURE_SWEEP_EVERY_MS = 60_000;

export const start: Role = async (platform) => {
  const { settings, log, temporal } = platform;
  Runtime.install({
    shutdownSignals: [],
    logger: new DefaultLogger('WARN', ({ level, message, meta }) => {
      // True of the workers for files, by design.
      if (message.startsWith('No workflows registered')) return;
      log[level === 'ERROR' ? 'error' : 'warn']({ err: meta?.error, workflow: meta?.workflowId }, message);
    }),
    telemetryOptions: { logging: { filter: { core: 'ERROR', other: 'ERROR' }, forward: {} } },
  });

  const activities = Object.entries(createActivities(platform)).map(([name, activity]) => [
    name,
    async (...args: unknown[]) => {
      const [id] = args;
      const parent = settings.OTEL_EXPORTER_OTLP_ENDPOINT && typeof id === 'string' && (await traceOf(platform.db, id));
      const { workflowType, workflowExecution } = Context.current().info;
      const attributes = { 'temporal.workflow': workflowExecution?.workflowId ?? '' };
      const span = parent ? platform.tracing.start(`${workflowType} workflow: ${name}`, attributes, parent) : undefined;
      // A failure is stored in the workflow's history, where a query's parameters don't belong.
      return (activity as (...args: unknown[]) => Promise<unknown>)(...args)
        .catch((error) => Promise.reject(rootCause(error)))
        .finally(() => span?.end());
    },
  ]);
  const connection = await NativeConnection.connect(temporalAccess(settings));
  const shared = { connection, namespace: settings.TEMPORAL_NAMESPACE, activities: Object.fromEntries(activities) };
  const workers = [
    await Worker.create({
      ...shared,
      taskQueue,
      workflowBundle: await workflowBundle(),
      maxConcurrentActivityTaskExecutions: 16,
      maxCachedWorkflows: 200,
      stickyQueueScheduleToStartTimeout: '2s',
    }),
  ];
  for (const [queue, slots] of Object.entries(slowQueues)) {
    workers.push(await Worker.create({ ...shared, taskQueue: queue, maxConcurrentActivityTaskExecutions: slots }));
  }
  // If a worker fails, the rejection ends this process, and `serve` starts another.
  const running = Promise.all(workers.map((worker) => worker.run()));
  const sweeper = repeat('Starting the standing workflows', log, async () => {
    await temporal.start('sweep', {});
    await ensureStandingSchedules(platform);
    return ENSURE_SWEEP_EVERY_MS;
  });

  return async () => {
    for (const worker of workers) worker.shutdown();
    await Promise.all([running, sweeper.stop()]);
    await connection.close();
  };
};
