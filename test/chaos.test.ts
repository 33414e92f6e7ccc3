import { expect, inject, test } from 'vitest';
import { runChaos } from './chaos/run.ts';

test('a short run of faults keeps the promises', { timeout: 300_000 }, async () => {
  const struck = [];
  const say = (line) => struck.push(line);
  const { broken } = await runChaos({
    dir: inject('dir'),
    env: inject('env'),
    seed: 1,
    rows: 40_000,
    faultCount: 8,
    say,
  });
  expect(broken, struck.join('\n')).toEqual([]);
  expect(struck[7]).toMatch(/^ 8\. /);
});
