import { randomUUID } from 'node:crypto';
import { text } from 'node:stream/consumers';
import { execa } from 'execa';
import Papa from 'papaparse';
import { afterAll, beforeAll, expect, inject } from 'vitest';
import { createTenant } from '../../domain/access/members.ts';
import { openPlatform } from '../../infra/platform.ts';
import { readSettings } from '../../infra/settings.ts';
import { createClient } from '../../schema/operations/client.ts';
import { FANFARE, startServe, until } from './processes.ts';

export const phone = (row) => `+4915${String(row).padStart(9, '0')}`;
export const phones = (count) => Array.from({ length: count }, (_, row) => phone(row));
export const mailboxes = (count) => Array.from({ length: count }, (_, row) => `person${row}@example.com`);
export const csvOf = (column, addresses) =>
  `${column},name\n${addresses.map((address, row) => `${address},N${row}\n`).join('')}`;

export const outcomes = (rows) => rows.map(({ outcome, reason }) => `${outcome} ${reason}`.trim());
export const inSeconds = (seconds) => ({
  at: new Date(Date.now() + seconds * 1000).toISOString().slice(0, 19),
  timeZone: 'UTC',
});

/** Zones and days count from one moment, so that two calls agree when the hour or the day turns between them. */
const began = new Date();

export const dayIn = (days) => new Date(began.getTime() + days * 86_400_000).toISOString().slice(0, 10);

/** A zone in which it is this hour of the day, or early in the next. */
export function zoneAt(hour) {
  const ahead = ((hour - began.getUTCHours() + 36) % 24) - 12;
  return `Etc/GMT${ahead > 0 ? '-' : '+'}${Math.abs(ahead)}`;
}

/** Runs `fanfare serve` for the tests of one file. With no roles, they only get the clients. */
export function useFanfare(settings = {}, { serve = true } = {}) {
  const env = { ...inject('env'), ...settings };
  const fanfare = {
    env,
    platform: undefined,
    serve: undefined,
    query: async (text, ...values) => (await fanfare.platform.pool.query(text, values)).rows,
    async start() {
      fanfare.serve = await startServe(env);
    },
    async tenant() {
      const name = `t${randomUUID().slice(0, 8)}`;
      return asMember(env, name, await createTenant(fanfare.platform.db, name, { name: 'operator', operator: true }));
    },
  };
  beforeAll(async () => {
    fanfare.platform = await openPlatform(readSettings(env), 'test');
    if (serve) await fanfare.start();
  });
  afterAll(async () => {
    if (fanfare.serve?.isAlive()) expect(await fanfare.serve.stop()).toBe(0);
    await fanfare.platform.close();
  });
  return fanfare;
}

export function asMember(env, name, token) {
  const api = createClient(env.FANFARE_URL, token);
  const tenant = {
    name,
    token,
    api,
    cli: (args, options) =>
      execa(FANFARE, args, {
        reject: false,
        ...options,
        env: { FANFARE_URL: env.FANFARE_URL, FANFARE_TOKEN: token, ...options?.env },
      }),

    member: async (role) => asMember(env, name, (await api('members.add', { name: role, role })).token),

    upload: async (csv) => (await api('files.upload', {}, new Blob([csv]))).id,
    configure: (configuration) => api('configuration.apply', { configuration }),

    /** Imports a file, and waits for the end. */
    async importCsv(csv, options = {}, kind = 'contacts') {
      const { id } = await api(`${kind}.import`, options, new Blob([csv]));
      return until('the import has closed', () => api('imports.get', { id }).then((found) => found.closedAt && found));
    },

    /** Applies one rule with all that it needs, and the entries in `also`. A provider's URL tells the channel. */
    async apply({ rule = 'sale', csv, provider, template, audience, send, also = {}, ...fields }) {
      const [channel, type] = provider.url.startsWith('smtp') ? ['email', 'smtp'] : ['sms', 'http'];
      const content = channel === 'sms' ? { text: 'Hi {{ name }}' } : { subject: 'Sale', html: '<p>Hi {{ name }}</p>' };
      const from = channel === 'email' ? 'Shop <news@example.com>' : undefined;
      const file = csv && (await tenant.upload(csv));
      const providerName = `${name}-${channel}`;
      return api('configuration.apply', {
        configuration: {
          ...also,
          providers: [{ name: providerName, channel, type, from, ...provider }],
          audiences: [{ name: rule, file, ...audience }, ...(also.audiences ?? [])],
          templates: [{ name: rule, channel, ...content, ...template }, ...(also.templates ?? [])],
          rules: [
            {
              name: rule,
              audience: rule,
              schedule: 'now',
              send: [{ channel, template: send?.variants ? undefined : rule, provider: providerName, ...send }],
              ...fields,
            },
          ],
        },
      });
    },

    /** Applies and approves a rule, and returns the id of the new version's first task. */
    async launch(options) {
      const [{ id, rule, version }] = (await tenant.apply(options)).approvals;
      await api('approvals.approve', { id });
      const planned = async () => (await api('tasks.list', { rule })).findLast((task) => task.version === version);
      return (await until('the task exists', planned, 60_000, 120)).id;
    },

    /** Checks promise 2 at every look. */
    task(id, test) {
      return until(
        `the task ${id} passes ${test}`,
        async () => {
          const task = await api('tasks.get', { id });
          const { audience, ...parts } = task.counts;
          expect(Object.values(parts).reduce((sum, count) => sum + count)).toBe(audience);
          expect(parts.pending).toBeGreaterThanOrEqual(0);
          if (task.state === 'completed') expect(parts.pending).toBe(0);
          return test(task) && task;
        },
        100_000,
        120,
      );
    },
    closed: (id) => tenant.task(id, (task) => task.closedAt),
    deliver: async (options) => tenant.closed(await tenant.launch(options)),

    async rows(task) {
      const csv = await text(await api('messages.export', { task }));
      return Papa.parse(csv, { header: true, skipEmptyLines: true }).data.sort((a, b) => a.line - b.line);
    },
  };
  return tenant;
}

/** Promises 1 to 3, judged by what the receiving server holds. Returns the rows that are unknown. */
export function expectAccounted(audience, rows, received) {
  const got = new Set(received);
  expect(received.length - got.size, 'duplicates').toBe(0);
  expect(rows.map(({ address }) => address)).toEqual(audience);
  const wrong = rows.filter(
    ({ address, outcome }) => outcome !== 'unknown' && got.has(address) !== (outcome === 'sent'),
  );
  expect(wrong.slice(0, 5)).toEqual([]);
  expect(rows.filter(({ outcome }) => outcome === 'pending').length).toBe(0);
  return rows.filter(({ outcome }) => outcome === 'unknown');
}
