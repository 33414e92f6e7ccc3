// Runs one of the checkout's npm scripts, after installing whatever is missing.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { installTools, runWithTools, toolsEnvironment } from '../infra/local/toolchain.js';

const root = fileURLToPath(new URL('..', import.meta.url));
const stamp = join(root, 'node_modules', '.fanfare-lock');
const lock = createHash('sha256')
  .update(readFileSync(join(root, 'package-lock.json')))
  .digest('hex');

if (!existsSync(stamp) || readFileSync(stamp, 'utf8') !== lock) {
  const env = toolsEnvironment(await installTools());
  execFileSync('npm', ['ci', '--ignore-scripts', '--include=dev'], { cwd: root, env, stdio: ['ignore', 2, 2] });
  writeFileSync(stamp, lock);
}

const [command, ...args] = process.argv.slice(2);
await runWithTools(command, args);
