// For the few messages that pass no lane and no ledger: tests and alerts. They still keep to the provider's rate.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Platform } from '../../infra/platform.ts';
import { createRateLimit } from '../traffic/rate-limit.ts';
import type { Account } from './accounts.ts';
import type { Connection, Outgoing, SendResult } from './provider.ts';

const TOKEN_WITHIN_MS = 10_000;

export async function sendStraight(
  { redis }: Platform,
  { id, spec: { rate } }: Account,
  connection: Connection,
  message: Outgoing,
): Promise<SendResult> {
  const limit = rate ? createRateLimit(redis, id, rate) : undefined;
  for (const deadline = Date.now() + TOKEN_WITHIN_MS; Date.now() < deadline; ) {
    const { granted = 1, waitMs = 0 } = (await limit?.take([1])) ?? {};
    if (granted > 0) return (await connection.send([message]))[0] as SendResult;
    await sleep(Math.min(waitMs, deadline - Date.now()));
  }
  return { kind: 'throttle', detail: "the provider's rate is used up" };
}
