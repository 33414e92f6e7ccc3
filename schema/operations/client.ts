import { type Input, type OperationId, type Output, operations } from './index.ts';
import { hasJsonBody, type Operation, pathFields } from './operation.ts';
import { type Particulars, Refusal, type RefusalCode } from './refusal.ts';

export type { Input, OperationId, Output, RefusalCode };
export { Refusal };

type Upload = Blob | ReadableStream<Uint8Array>;

export type Client = <Id extends OperationId>(id: Id, input: Input<Id>, file?: Upload) => Promise<Output<Id>>;

export function createClient(baseUrl: string, token: string): Client {
  return async <Id extends OperationId>(id: Id, input: Input<Id>, file?: Upload) => {
    const operation: Operation = operations[id];
    const fields: Record<string, unknown> = { ...input };
    let path = operation.path;
    for (const field of pathFields(operation)) {
      path = path.replace(`{${field}}`, encodeURIComponent(String(fields[field])));
      delete fields[field];
    }
    const headers: Record<string, string> = {
      authorization: `Bearer ${token}`,
      'content-type': operation.upload ?? 'application/json',
    };
    for (const [field, header] of Object.entries(operation.headers ?? {})) {
      if (fields[field] !== undefined) headers[header] = String(fields[field]);
      delete fields[field];
    }
    const url = new URL(`${baseUrl.replace(/\/+$/, '')}/v1${path}`);
    const json = hasJsonBody(operation);
    for (const [field, value] of json ? [] : Object.entries(fields)) {
      if (value !== undefined) url.searchParams.set(field, String(value));
    }

    const response = await fetch(url, {
      method: operation.method.toUpperCase(),
      headers,
      body: json ? JSON.stringify(fields) : file,
      duplex: 'half',
      // To follow a redirect, fetch would keep a copy of a whole upload in memory.
      redirect: 'error',
    }).catch((error: Error) => {
      const { message } = error.cause instanceof Error ? error.cause : error;
      throw new Error(`Fanfare can't be reached at ${baseUrl}: ${message}`);
    });
    if (!response.ok) throw await failure(response);
    return (operation.download ? response.body : await response.json()) as Output<Id>;
  };
}

async function failure(response: Response): Promise<Error> {
  const body = (await response.json().catch(() => ({}))) as {
    error?: { code: RefusalCode; message: string } & Particulars;
  };
  if (body.error && response.status < 500) {
    const { code, message, ...particulars } = body.error;
    return new Refusal(code, message, particulars);
  }
  return new Error(body.error?.message ?? `${response.url} answered ${response.status}.`);
}
