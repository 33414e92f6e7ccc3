import { readdirSync, readFileSync } from 'node:fs';
import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { expect, test } from 'vitest';
import { workflowBundle } from '../workers/bundle.ts';
import * as workflows from './index.ts';

test('the saved histories of every workflow replay, so an upgrade strands none', { timeout: 120_000 }, async () => {
  const folder = new URL('../test/histories/', import.meta.url);
  const names = readdirSync(folder);
  expect(new Set(names.map((name) => name.split('-')[0]))).toEqual(new Set(Object.keys(workflows)));

  Runtime.install({ logger: new DefaultLogger('ERROR') });
  const histories = names.map((name) => JSON.parse(readFileSync(new URL(name, folder), 'utf8')));
  const results = await Array.fromAsync(
    Worker.runReplayHistories({ workflowBundle: await workflowBundle() }, histories),
  );
  expect(results.map(({ error }) => error?.message)).toEqual(names.map(() => undefined));
});
