import { setTimeout as sleep } from 'node:timers/promises';
import { Refusal } from '../schema/operations/refusal.ts';

const LOOK_EVERY_MS = 250;
const BAR_WIDTH = 30;

export interface Progress {
  done: number;
  total: number;
  note: string;
}

/** Draws on stderr, where that is a terminal. Without progress it clears the line. */
export function draw(progress?: Progress): void {
  if (!process.stderr.isTTY) return;
  const { done = 0, total = 0, note } = progress ?? {};
  const bar = '█'.repeat(Math.floor((BAR_WIDTH * done) / (total || 1))).padEnd(BAR_WIDTH, '░');
  const line = progress
    ? `${bar} ${done.toLocaleString()}/${total.toLocaleString()} ${note}`.replace(/\p{Cc}/gu, ' ')
    : '';
  process.stderr.write(`\r\x1b[K${line.slice(0, (process.stderr.columns || 80) - 1)}`);
}

/** Looks again and again until the work is closed, and outlasts a restart of the server. */
export async function follow<Work extends { closedAt: string | null }>(
  look: () => Promise<Work>,
  progressOf: (work: Work) => Progress,
): Promise<Work> {
  let work = await look();
  let note: string | undefined;
  while (!work.closedAt) {
    const progress = progressOf(work);
    draw({ ...progress, note: note ?? progress.note });
    await sleep(LOOK_EVERY_MS);
    try {
      [work, note] = [await look(), undefined];
    } catch (error) {
      if (error instanceof Refusal) throw error;
      note = 'the server is unreachable';
    }
  }
  draw();
  return work;
}
