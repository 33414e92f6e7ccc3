import { z } from 'zod';
import { whenAskedToStop } from '../../infra/stopping.ts';
import { check } from '../../schema/operations/refusal.ts';
import { defaultRoles, roleNames } from '../../workers/role.ts';
import { serve } from '../../workers/serve.ts';

export async function serveUntilStopped(given?: string): Promise<void> {
  const roles = check(
    z.array(z.enum(roleNames)),
    given?.split(',').map((role) => role.trim()) ?? defaultRoles,
    '--roles',
  );
  const askedToStop = whenAskedToStop();
  const serving = await serve(process.env, roles);
  void serving.started.then(() => console.log(`Fanfare is ready, with the roles ${roles.join(', ')}.`));
  await askedToStop;
  await serving.stop();
  process.exit(0);
}
