import { setTimeout as sleep } from 'node:timers/promises';
import type { Redis } from 'ioredis';
import type { Dispatcher, Parcel } from './dispatcher.ts';
import { createRateLimit } from './rate-limit.ts';

const MAX_WAIT_MS = 250;

/** Hands a parcel in bit by bit, no faster than its task's own rate over all processes. */
export async function dispatchAtRate(
  redis: Redis,
  dispatcher: Dispatcher,
  parcel: Parcel,
  rate: number,
): Promise<void> {
  const limit = createRateLimit(redis, parcel.taskId, rate);
  const left = [...parcel.messages];
  const handedIn: Promise<boolean>[] = [];
  let isTaken = true;
  while (left.length > 0 && isTaken && dispatcher.takes(parcel) && Date.now() < parcel.claimBy) {
    const { granted, waitMs } = await limit.take(Math.min(left.length, limit.maxRequest), left.length);
    if (granted === 0) await sleep(Math.min(MAX_WAIT_MS, waitMs));
    else
      handedIn.push(
        dispatcher.dispatch({ ...parcel, messages: left.splice(0, granted) }).then((whole) => {
          isTaken &&= whole;
          return whole;
        }),
      );
  }
  await Promise.all(handedIn);
}
