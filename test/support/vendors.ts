import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer, text } from 'node:stream/consumers';
import { SMTPServer } from 'smtp-server';
import { afterAll } from 'vitest';

// With their file, not their test, since tests may run side by side.
const closers = [];
afterAll(() => {
  for (const close of closers) close();
});

/**
 * A gateway for the `http` provider. `answer` may give { status, headers, body }, and `drop` to
 * cut the connection. A request counts as received unless it is refused or `taken` is false.
 */
export async function startGateway(answer = (_messages, _request) => undefined) {
  const gateway = { url: '', received: [], requests: [], addresses: () => gateway.received.map(({ to }) => to) };
  const server = createServer(async (request, response) => {
    const body = await text(request).catch(() => undefined);
    if (body === undefined) return;
    const { messages } = JSON.parse(body);
    gateway.requests.push({ at: performance.now(), headers: request.headers, messages });
    const reply = (await answer(messages, request)) ?? {};
    const { status = 200, taken = status < 300 } = reply;
    if (taken) gateway.received.push(...messages);
    if (reply.drop) request.socket.destroy();
    else
      response
        .writeHead(status, reply.headers)
        .end(typeof reply.body === 'object' ? JSON.stringify(reply.body) : reply.body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  gateway.url = `http://127.0.0.1:${server.address().port}/send`;
  closers.push(() => server.close().closeAllConnections());
  return gateway;
}

export function refusal(responseCode, message) {
  return Object.assign(new Error(message), { responseCode });
}

/** A mail server. `onRecipient` and `onMessage` may return a refusal. */
export async function startRelay({ onRecipient, onMessage, ...options } = {}) {
  const relay = { port: 0, url: '', received: [], connections: 0, addresses: () => relay.received.map(({ to }) => to) };
  const server = new SMTPServer({
    authOptional: true,
    disabledCommands: options.key ? [] : ['STARTTLS'],
    allowInsecureAuth: true,
    disableReverseLookup: true,
    closeTimeout: 1,
    onConnect(_session, done) {
      relay.connections++;
      done();
    },
    onRcptTo: ({ address }, _session, done) => done(onRecipient?.(address)),
    async onData(stream, { envelope, secure, user }, done) {
      const raw = await buffer(stream).catch(() => undefined);
      // The sender was killed before its final dot.
      if (!raw) return;
      const mail = {
        to: envelope.rcptTo[0].address,
        from: envelope.mailFrom.address,
        secure,
        user,
        raw,
      };
      const refused = await onMessage?.(mail, server);
      if (!refused) relay.received.push(mail);
      done(refused, `OK: queued as Q${relay.received.length}`);
    },
    ...options,
  });
  server.on('error', () => {});
  await once(server.listen(0, '127.0.0.1'), 'listening');
  relay.port = server.server.address().port;
  relay.url = `${options.secure ? 'smtps' : 'smtp'}://127.0.0.1:${relay.port}`;
  closers.push(() => server.close());
  return relay;
}

/** A tenant's own service. `answer` gets the path and the parsed body, and gives { status, headers, body }. */
export async function startService(answer = (_path, _body) => undefined, host = '127.0.0.1') {
  const service = { url: '', port: 0, requests: [] };
  const server = createServer(async (request, response) => {
    const raw = await text(request);
    const json = raw ? JSON.parse(raw) : undefined;
    service.requests.push({ path: request.url, headers: request.headers, raw, json });
    const { status = 200, headers, body } = (await answer(request.url, json)) ?? {};
    response.writeHead(status, headers).end(typeof body === 'object' ? JSON.stringify(body) : body);
  });
  await once(server.listen(0, host), 'listening');
  service.port = server.address().port;
  service.url = `http://${host}:${service.port}`;
  closers.push(() => server.close().closeAllConnections());
  return service;
}
