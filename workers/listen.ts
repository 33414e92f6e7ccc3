import { once } from 'node:events';
import type { Server } from 'node:http';
import { serve } from '@hono/node-server';

/** Resolves once it listens, with the function that lets open requests finish and closes. */
export async function listen(
  fetch: (request: Request) => Response | Promise<Response>,
  hostname: string,
  port: number,
): Promise<() => Promise<void>> {
  // A large audience can take longer to upload than Node's five minutes.
  const server = serve({ fetch, hostname, port, serverOptions: { requestTimeout: 3_600_000 } }) as Server;
  await once(server, 'listening');
  return async () => {
    const reaper = setInterval(() => server.closeIdleConnections(), 50);
    await once(server.close(), 'close');
    clearInterval(reaper);
  };
}
