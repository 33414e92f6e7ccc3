import { mkdir, mkdtemp, rm, symlink } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import manifest from '../package.json' with { type: 'json' };

const root = fileURLToPath(new URL('..', import.meta.url));

test('the packed package runs the demo and writes a project, with its dependencies alone', async () => {
  const dir = await mkdtemp(join(tmpdir(), 'fanfare-package-'));
  onTestFinished(() => rm(dir, { recursive: true, force: true }));
  await execa('npm', ['pack', '--pack-destination', dir], { cwd: root });

  const installed = join(dir, 'node_modules', 'fanfare');
  await mkdir(installed, { recursive: true });
  await execa('tar', ['-xzf', `fanfare-${manifest.version}.tgz`, '--strip-components=1', '-C', installed], {
    cwd: dir,
  });
  for (const name of Object.keys(manifest.dependencies)) {
    const link = join(dir, 'node_modules', name);
    await mkdir(dirname(link), { recursive: true });
    await symlink(join(root, 'node_modules', name), link);
  }

  const fanfare = (...args) => execa(process.execPath, [join(installed, 'bin', 'fanfare'), ...args], { cwd: dir });
  expect((await fanfare('demo')).stdout).toMatch(/Mailpit holds [1-9]\d* messages/);
  expect((await fanfare('init', 'project')).stdout).toContain('fanfare apply');
}, 400_000);
