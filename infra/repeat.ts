import type { Logger } from 'pino';

const PAUSE_AFTER_FAILURE_MS = 1000;

export interface Repeater {
  /** Runs the step now, or as soon as the present run is over. */
  wake(): void;
  stop(): Promise<void>;
}

/** Runs a step again and again, one run at a time. The step returns how long to wait. */
export function repeat(name: string, log: Logger, step: () => Promise<number>): Repeater {
  let stopped = false;
  let alarm = Promise.withResolvers<void>();

  const running = Promise.resolve().then(async () => {
    while (!stopped) {
      alarm = Promise.withResolvers();
      const wait = await step().catch((err: unknown) => {
        log.warn({ err }, `${name} failed, and will be tried again`);
        return PAUSE_AFTER_FAILURE_MS;
      });
      const timer = setTimeout(alarm.resolve, wait);
      await alarm.promise;
      clearTimeout(timer);
    }
  });

  return {
    wake: () => alarm.resolve(),
    stop() {
      stopped = true;
      alarm.resolve();
      return running;
    },
  };
}
