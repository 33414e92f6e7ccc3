import { setTimeout as sleep } from 'node:timers/promises';

/**
 * Lets callers with the same key share a read, but only one that starts after they asked, so nobody
 * gets a stale answer. A lone caller doesn't wait. Under load, reads are `apartMs` apart.
 */
export function coalesce<Result>(apartMs: number): (key: string, read: () => Promise<Result>) => Promise<Result> {
  const running = new Map<string, { over: Promise<unknown>; next?: Promise<Result> }>();

  function start(key: string, read: () => Promise<Result>, holdMs: number): Promise<Result> {
    const result = read();
    const state: { over: Promise<unknown>; next?: Promise<Result> } = {
      over: Promise.allSettled([result, holdMs > 0 && sleep(holdMs)]).then(() => {
        if (!state.next) running.delete(key);
      }),
    };
    running.set(key, state);
    return result;
  }

  return (key, read) => {
    const state = running.get(key);
    if (!state) return start(key, read, 0);
    state.next ??= state.over.then(() => start(key, read, apartMs));
    return state.next;
  };
}
