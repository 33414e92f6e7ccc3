import { unescape as decode } from 'node:querystring';
import { z } from 'zod';
import { toMilliseconds } from '../../../schema/duration.ts';
import type { Outgoing, ProviderType, SendResult } from '../provider.ts';
import { createComposer } from './mime.ts';
import { openWire, Wire, type WireOptions } from './wire.ts';

const LOOPBACK = /^(localhost|127(\.\d+){3}|::1)$/;

const settings = z.strictObject({
  url: z.url({ protocol: /^smtps?$/, hostname: /./, error: 'must be an smtp:// or smtps:// URL' }),
  user: z.string().optional(),
  password: z.string().optional(),
  starttls: z.enum(['required', 'optional', 'off']).optional(),
  ca: z.string().optional(),
  helo: z
    .string()
    .regex(/^[\w.-]+$/, 'must be a host name')
    .optional(),
});
type Settings = z.output<typeof settings>;

export const smtp: ProviderType<Settings> = {
  channels: ['email'],
  settings,
  maxBatchSize: 1,
  defaultBatchSize: 1,
  canDeduplicate: false,

  connect(spec, given) {
    const options = wireOptions(given, toMilliseconds(spec.timeout));
    const compose = createComposer();
    // The caller bounds the requests in flight, and so the connections. An idle one ends at its time-out.
    const idle: Wire[] = [];

    async function sendOne(message: Outgoing): Promise<SendResult> {
      if (!message.from) return { kind: 'account', detail: 'neither a sender nor the provider gives a From address' };
      const mail = compose(message);
      let reused = idle.pop();
      while (reused && !reused.usable) {
        reused.close();
        reused = idle.pop();
      }
      const wire = reused ?? (await openWire(options));
      if (!(wire instanceof Wire)) return wire;

      const result = await wire.send(message.to, mail);
      if (wire.usable) idle.push(wire);
      // Servers end a connection after so many messages. Nothing left, so a fresh one may try at once.
      else if (reused && wire.endedBeforeMail) return sendOne(message);
      return result;
    }

    return {
      send: async (messages) => [await sendOne(messages[0] as Outgoing)],
      async close() {
        for (const wire of idle.splice(0)) wire.close();
      },
    };
  },
};

function wireOptions({ url, ca, helo, ...given }: Settings, timeoutMs: number): WireOptions {
  const { protocol, hostname, port, username, password } = new URL(url);
  const host = hostname.replace(/^\[|\]$/g, '');
  const secure = protocol === 'smtps:';
  const user = given.user ?? decode(username);
  // A password never crosses a network in the clear unless the operator says so.
  const starttls = given.starttls ?? (user && !LOOPBACK.test(host) ? 'required' : 'optional');
  return {
    timeoutMs,
    login: user ? { user, pass: given.password ?? decode(password) } : undefined,
    connection: {
      host,
      port: Number(port || (secure ? 465 : 587)),
      secure,
      name: helo,
      requireTLS: starttls === 'required',
      ignoreTLS: starttls === 'off',
      tls: { ca },
      connectionTimeout: timeoutMs,
      greetingTimeout: timeoutMs,
      socketTimeout: timeoutMs,
    },
  };
}
