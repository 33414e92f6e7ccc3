import { startCourier } from '../domain/deliveries/courier.ts';
import { watchOnce } from '../domain/watching/alerts.ts';
import type { Platform } from '../infra/platform.ts';
import { repeat } from '../infra/repeat.ts';

/** Returns the function that stops it. */
export function startWatching(platform: Platform): () => Promise<unknown> {
  const { log, settings } = platform;
  // Roles that are still starting are no cause for alarm.
  const from = Date.now() + 3 * settings.FANFARE_LEASE;
  const watcher = repeat('Looking for alerts', log, async () => {
    if (Date.now() >= from)
      await watchOnce(platform).catch((err: unknown) => log.warn({ err }, 'Looking for alerts failed'));
    return settings.FANFARE_SWEEP_EVERY;
  });
  const stopCourier = startCourier(platform, ['url', 'email', 'sms']);
  return () => Promise.all([watcher.stop(), stopCourier()]);
}
