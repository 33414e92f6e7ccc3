import { setTimeout as sleep } from 'node:timers/promises';
import type { Redis } from 'ioredis';
import type { Dispatcher, Parcel } from './dispatcher.ts';
import { createRateLimit } from './rate-limit.ts';

const MAX_WAIT_MS = 250;
/** More would leave in a burst once a slow or throttled provider takes them. */
const MAX_QUEUED = 4;
const LOOK_AGAIN_MS = 20;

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
    const { granted, waitMs } =
      dispatcher.queuedBefore(parcel) < MAX_QUEUED
        ? await limit.take([Math.min(left.length, limit.maxRequest)])
        : { granted: 0, waitMs: LOOK_AGAIN_MS };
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
