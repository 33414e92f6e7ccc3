import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { validate } from 'dockerfile-utils';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { testPrograms } from '../../test/support/installation.ts';
import { readSettings } from '../settings.ts';

test("the Dockerfile's syntax is valid", () => {
  expect(validate(readFileSync(join(import.meta.dirname, 'Dockerfile'), 'utf8'))).toEqual([]);
});

test("the Compose file's syntax is valid, and it gives Fanfare every setting that it needs", {
  timeout: 300_000,
}, async () => {
  const key = 'k'.repeat(32);
  const env = {
    POSTGRES_PASSWORD: 'p',
    FANFARE_PUBLIC_URL: 'https://example.com',
    FANFARE_ENCRYPTION_KEYS: key,
    FANFARE_SIGNING_KEYS: key,
  };
  const compose = join(await testPrograms(), 'bin', 'docker-compose');
  const { stdout } = await execa(compose, ['config', '--format=json'], { cwd: import.meta.dirname, env });
  const { environment } = JSON.parse(stdout).services.fanfare;
  expect(readSettings({ ...environment, FANFARE_STORE: '/data' }).FANFARE_PUBLIC_PORT).toBe(8081);
});
