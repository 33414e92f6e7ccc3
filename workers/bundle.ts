import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';

const BUNDLER = `
  import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
  const { code } = await bundleWorkflowCode({ workflowsPath: process.argv[1], logger: new DefaultLogger('WARN') });
  process.stdout.write(code);`;

/** An installed package ships its bundle. A checkout makes one, in a process that takes webpack's memory with it. */
export async function workflowBundle(): Promise<{ codePath: string } | { code: string }> {
  const folder = fileURLToPath(new URL('../workflows/', import.meta.url));
  const codePath = `${folder}bundle.js`;
  if (existsSync(codePath)) return { codePath };
  const { stdout } = await execa(process.execPath, ['--input-type=module', '--eval', BUNDLER, `${folder}index.ts`], {
    cwd: folder,
  });
  return { code: stdout };
}
