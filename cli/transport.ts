// Loading `fetch` takes a fifth of a short command's time, so only uploads use it.
import type { IncomingMessage } from 'node:http';
import { Readable } from 'node:stream';
import { json } from 'node:stream/consumers';
import type { Transport } from '../schema/operations/client.ts';

export const transport: Transport = async (url, request) => {
  const { method, headers, body } = request;
  if (typeof body === 'object') return fetch(url, request);
  // An import would evaluate all of the module's exports, and `fetch` with them.
  const http = process.getBuiltinModule(
    url.protocol === 'https:' ? 'node:https' : 'node:http',
  ) as typeof import('node:http');
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    const length = body === undefined ? {} : { 'content-length': Buffer.byteLength(body) };
    http
      .request(url, { method, headers: { ...headers, ...length } }, resolve)
      .on('error', reject)
      .end(body);
  });
  return {
    status: response.statusCode as number,
    json: () => json(response),
    get body() {
      return Readable.toWeb(response) as ReadableStream<Uint8Array>;
    },
  };
};
