// Every busy lane has a batch under way. Unpacking and rendering them all at once gains nothing,
// and their messages then live long enough to cost a major garbage collection.
import pLimit from 'p-limit';
import type { OpenLane } from '../lanes/lanes.ts';
import { providerType } from '../providers/registry.ts';

const AT_ONCE = 4;
/** So that a slow provider, or a slow node, keeps nobody's batch from its fair turn. */
const HOLD_MS = 250;

/** Lets a few of a provider's batches begin their turns at a time, in the order of their arrival. */
export class Admission {
  readonly #limit = pLimit(AT_ONCE);

  follow({ type, rate, batchSize }: OpenLane['spec'], slots: number): void {
    const inFlight = slots * (batchSize ?? providerType(type).defaultBatchSize);
    // A guarantee holds only for a tenant whose rows are waiting for their claim.
    this.#limit.concurrency = rate ? Number.POSITIVE_INFINITY : AT_ONCE + 2 * Math.floor(inFlight / 1000);
  }

  async run(turn: () => Promise<void>): Promise<void> {
    const room = Promise.withResolvers<void>();
    await new Promise<void>((admit) => {
      void this.#limit(() => {
        admit();
        return room.promise;
      });
    });
    const timer = setTimeout(room.resolve, HOLD_MS);
    try {
      await turn();
    } finally {
      clearTimeout(timer);
      room.resolve();
    }
  }
}
