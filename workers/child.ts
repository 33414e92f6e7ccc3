// The entry point of a process that `serve` starts for one role.
import { openPlatform } from '../infra/platform.ts';
import { readSettings } from '../infra/settings.ts';
import { whenAskedToStop } from '../infra/stopping.ts';
import type { ChildRole, Role } from './role.ts';

const roles: Record<ChildRole, () => Promise<{ start: Role }>> = {
  workflows: () => import('./workflows.ts'),
  pipeline: () => import('./pipeline.ts'),
  recorder: () => import('./recorder.ts'),
};

const name = process.argv[2] as keyof typeof roles;
const askedToStop = whenAskedToStop();
const platform = await openPlatform(readSettings(process.env), name);
void askedToStop.then(() =>
  setTimeout(() => {
    platform.log.error('The role did not drain in time');
    process.exit(1);
  }, platform.settings.FANFARE_DRAIN_WITHIN),
);

try {
  // A role that is still waiting for a server has nothing to drain.
  const drain = await Promise.race([(await roles[name]()).start(platform), askedToStop]);
  if (drain && process.connected) process.send?.('ready');
  await askedToStop;
  await drain?.();
  await platform.close();
  process.exit(0);
} catch (err) {
  platform.log.error({ err }, `The ${name} role failed`);
  process.exit(1);
}
