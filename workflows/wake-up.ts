import { condition, defineSignal, setHandler } from '@temporalio/workflow';

export interface WakeUp {
  ring(): void;
  /** Returns at once if it has rung since the last wait. */
  wait(atMostMs?: number): Promise<void>;
}

/** A signal that only says "look again". */
export function wakeUpOn(signal: string): WakeUp {
  let rung = false;
  const ring = (): void => {
    rung = true;
  };
  setHandler(defineSignal(signal), ring);
  return {
    ring,
    async wait(atMostMs) {
      await (atMostMs === undefined ? condition(() => rung) : condition(() => rung, atMostMs));
      rung = false;
    },
  };
}
