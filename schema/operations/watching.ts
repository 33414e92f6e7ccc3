import { z } from 'zod';
import { severities } from '../words.ts';
import { id, operation, page, timestamp } from './operation.ts';
import { task } from './tasks.ts';

const alert = z.object({
  id,
  name: z.string(),
  severity: z.enum(severities),
  platform: z.boolean().describe('of the whole platform, which only its operator sees'),
  what: z.string(),
  look: z.string().describe('where to look'),
  advice: z.string(),
  openedAt: timestamp,
  acknowledgedBy: z.string().nullable(),
  resolvedAt: timestamp.nullable(),
});
export type Alert = z.output<typeof alert>;
const alertColumns = ['id', 'severity', 'name', 'openedAt', 'acknowledgedBy', 'resolvedAt', 'what'];

const demand = z.object({
  hour: timestamp,
  tenant: z.string(),
  provider: z.string(),
  messages: z.int(),
  cost: z.number(),
  flags: z.array(z.string()).describe("that it passes the provider's limit or a budget"),
});
export type Demand = z.output<typeof demand>;

export const watchingOperations = {
  'status.get': operation({
    method: 'get',
    path: '/status',
    summary: 'Show what each unfinished task is waiting for, and the open alerts',
    role: 'viewer',
    input: z.strictObject({}),
    output: z.object({
      tasks: z.array(task.pick({ id: true, rule: true, channel: true, state: true, progress: true, waiting: true })),
      alerts: z.array(alert.pick({ id: true, severity: true, what: true, look: true, advice: true })),
    }),
    command: { name: 'status' },
  }),
  'forecast.get': operation({
    method: 'get',
    path: '/forecast',
    summary: 'Foretell the messages of the coming 14 days, by hour and provider',
    role: 'viewer',
    input: z.strictObject({}),
    output: z.array(demand),
    command: { name: 'forecast show' },
  }),
  'forecast.tenants': operation({
    method: 'get',
    path: '/forecast/tenants',
    summary: 'Foretell the messages of all tenants',
    role: 'operator',
    input: z.strictObject({}),
    output: z.array(demand),
    command: { name: 'forecast tenants' },
  }),
  'alerts.list': operation({
    method: 'get',
    path: '/alerts',
    summary: 'List alerts, newest first',
    role: 'viewer',
    input: z.strictObject({ state: z.enum(['open', 'all']).default('open').describe('open or all'), ...page }),
    output: z.array(alert),
    command: { name: 'alerts list', columns: alertColumns },
  }),
  'alerts.acknowledge': operation({
    method: 'post',
    path: '/alerts/{id}/acknowledge',
    summary: 'Say that you are on it, which ends its reminders',
    role: 'editor',
    input: z.strictObject({ id }),
    output: alert,
    audited: ['name'],
    command: { name: 'alerts acknowledge', columns: alertColumns },
  }),
  'metrics.get': operation({
    method: 'get',
    path: '/metrics',
    summary: "Give the whole platform's metrics, for Prometheus",
    role: 'operator',
    input: z.strictObject({}),
    output: z.string(),
    download: 'text/plain; version=0.0.4',
    command: { name: 'metrics' },
  }),
};
