import { listTasks } from '../domain/tasks/reports.ts';
import { acknowledge, listAlerts } from '../domain/watching/alerts.ts';
import { forecast } from '../domain/watching/forecast.ts';
import { readMetrics } from '../domain/watching/metrics.ts';
import type { watchingOperations } from '../schema/operations/watching.ts';
import type { Handlers } from './handlers.ts';

export const watchingHandlers: Handlers<keyof typeof watchingOperations> = {
  'status.get': async (call) => ({
    tasks: await listTasks(call, { unfinished: true, limit: 200 }),
    alerts: await listAlerts(call, { state: 'open', limit: 100, offset: 0 }),
  }),
  'forecast.get': async ({ reports, member }) =>
    (await forecast(reports)).filter(({ tenantId }) => tenantId === member.tenantId),
  'forecast.tenants': ({ reports }) => forecast(reports),
  'alerts.list': listAlerts,
  'alerts.acknowledge': (call, { id }) => acknowledge(call, id),
  'metrics.get': readMetrics,
};
