import { type Input, type OperationId, type Output, operations } from './index.ts';
import { hasJsonBody, type Operation, pathFields } from './operation.ts';
import { type Particulars, Refusal, type RefusalCode } from './refusal.ts';
import { COOKIE_HEADER } from './sessions.ts';

export type { Input, OperationId, Output, RefusalCode };
export { Refusal };

type Upload = Blob | ReadableStream<Uint8Array>;

export type Client = <Id extends OperationId>(id: Id, input: Input<Id>, file?: Upload) => Promise<Output<Id>>;

interface Answer {
  status: number;
  body: ReadableStream<Uint8Array> | null;
  json(): Promise<unknown>;
}

/** As much of `fetch` as a client needs. */
export type Transport = (
  url: URL,
  request: { method: string; headers: Record<string, string>; body?: string | Upload; redirect: 'error' },
) => Promise<Answer>;

/** Splits an input into the URL, the headers, and the fields that travel as JSON. */
export function requestOf<Id extends OperationId>(
  baseUrl: string,
  id: Id,
  input: Input<Id>,
): { url: URL; headers: Record<string, string>; json?: string } {
  const operation: Operation = operations[id];
  const fields: Record<string, unknown> = { ...input };
  let path = operation.path;
  for (const field of pathFields(operation)) {
    path = path.replace(`{${field}}`, encodeURIComponent(String(fields[field])));
    delete fields[field];
  }
  const headers: Record<string, string> = { 'content-type': operation.upload ?? 'application/json' };
  for (const [field, header] of Object.entries(operation.headers ?? {})) {
    if (fields[field] !== undefined) headers[header] = String(fields[field]);
    delete fields[field];
  }
  const url = new URL(`${baseUrl.replace(/\/+$/, '')}/v1${path}`);
  if (hasJsonBody(operation)) return { url, headers, json: JSON.stringify(fields) };
  for (const [field, value] of Object.entries(fields)) {
    if (value !== undefined) url.searchParams.set(field, String(value));
  }
  return { url, headers };
}

/** Without a token, it goes by the browser's cookie. */
export function createClient(
  baseUrl: string,
  token?: string,
  send: Transport = (url, request) => fetch(url, request),
): Client {
  const proof: Record<string, string> =
    token === undefined ? { [COOKIE_HEADER]: 'yes' } : { authorization: `Bearer ${token}` };
  return async <Id extends OperationId>(id: Id, input: Input<Id>, file?: Upload) => {
    const operation: Operation = operations[id];
    const { url, headers, json } = requestOf(baseUrl, id, input);
    const response = await send(url, {
      method: operation.method.toUpperCase(),
      headers: { ...headers, ...proof },
      body: json ?? file,
      ...(file instanceof ReadableStream && { duplex: 'half' }),
      // To follow a redirect, fetch would keep a copy of a whole upload in memory.
      redirect: 'error',
    }).catch((error: Error) => {
      const { message, code } = (error.cause instanceof Error ? error.cause : error) as Error & { code?: string };
      throw new Error(`Fanfare can't be reached at ${baseUrl}: ${message || code}`);
    });
    if (response.status >= 300) throw await failure(url, response);
    return (operation.download ? response.body : await response.json()) as Output<Id>;
  };
}

async function failure(url: URL, response: Answer): Promise<Error> {
  const body = (await response.json().catch(() => ({}))) as {
    error?: { code: RefusalCode; message: string } & Particulars;
  };
  if (body.error && response.status < 500) {
    const { code, message, ...particulars } = body.error;
    return new Refusal(code, message, particulars);
  }
  return new Error(body.error?.message ?? `${url} answered ${response.status}.`);
}
