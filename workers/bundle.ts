import { createHash } from 'node:crypto';
import { existsSync, globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { folderStore } from '../infra/clients/store.ts';

const SOURCES = [
  'workflows/*.ts',
  'schema/temporal/*.ts',
  'schema/words.ts',
  'temporal.config.ts',
  'package-lock.json',
];

const BUNDLER = `
  import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
  const { code } = await bundleWorkflowCode({ workflowsPath: process.argv[1], logger: new DefaultLogger('WARN') });
  process.stdout.write(code);`;

/** An installed package ships its bundle. A checkout makes one, in a process that takes webpack's memory with it. */
export async function workflowBundle(): Promise<{ codePath: string }> {
  const root = fileURLToPath(new URL('..', import.meta.url));
  const shipped = join(root, 'workflows', 'bundle.js');
  if (existsSync(shipped)) return { codePath: shipped };

  const digest = createHash('sha256');
  for (const source of globSync(SOURCES, { cwd: root }).sort()) digest.update(readFileSync(join(root, source)));
  const key = `node_modules/.cache/fanfare/workflows-${digest.digest('hex').slice(0, 16)}.js`;
  if (!existsSync(join(root, key))) {
    const args = ['--input-type=module', '--eval', BUNDLER, join(root, 'workflows', 'index.ts')];
    await folderStore(root).write(key, Buffer.from((await execa(process.execPath, args, { cwd: root })).stdout));
  }
  return { codePath: join(root, key) };
}
