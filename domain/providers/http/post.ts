import type { Dispatcher } from 'undici';
import type { Failure } from '../provider.ts';

const MAX_ANSWER_BYTES = 4 << 20;

export interface Answer {
  status: number;
  retryAfter?: string;
  body: string;
}

/** Uses undici's low-level call, the only one that tells whether a failed request had left. */
export function post(
  pool: Dispatcher,
  request: { path: string; headers: Record<string, string>; body: string },
  timeoutMs: number,
): Promise<Answer | Failure> {
  return new Promise((resolve) => {
    const chunks: Buffer[] = [];
    let size = 0;
    let head: Omit<Answer, 'body'> | undefined;
    // Set just before the first byte is written.
    let timer: NodeJS.Timeout | undefined;

    pool.dispatch(
      { ...request, method: 'POST', headersTimeout: 0, bodyTimeout: 0 },
      {
        onRequestStart(controller) {
          timer ??= setTimeout(() => controller.abort(new Error(`no answer within ${timeoutMs} ms`)), timeoutMs);
        },
        onResponseStart(_controller, status, headers) {
          if (status >= 200) head = { status, retryAfter: headers['retry-after']?.toString() };
        },
        onResponseData(controller, chunk) {
          size += chunk.length;
          if (size > MAX_ANSWER_BYTES) controller.abort(new Error('the answer is longer than 4 MB'));
          else chunks.push(chunk);
        },
        onResponseEnd() {
          clearTimeout(timer);
          resolve({ status: 0, ...head, body: Buffer.concat(chunks).toString() });
        },
        onResponseError(_controller, error) {
          clearTimeout(timer);
          // A refusal stands without its body, but the body of a 2xx could have rejected messages.
          if (head && head.status >= 300) resolve({ ...head, body: '' });
          else
            resolve({
              ...(timer ? { kind: 'doubt' } : { kind: 'retry', outage: true }),
              detail: error.message || String((error as NodeJS.ErrnoException).code),
            });
        },
      },
    );
  });
}
