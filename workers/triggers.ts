import pLimit, { type LimitFunction } from 'p-limit';
import { noteFailure } from '../domain/events/failures.ts';
import { type OpenSource, openSources } from '../domain/events/sources.ts';
import { takeEvents } from '../domain/triggers/acting.ts';
import { closeWindows } from '../domain/triggers/windows.ts';
import type { Subscription } from '../infra/clients/kafka.ts';
import type { Platform } from '../infra/platform.ts';
import { repeat } from '../infra/repeat.ts';

const LOOK_EVERY_MS = 1000;
/** While one partition's events are in Postgres, the next one's are read. */
const PARTITIONS_AT_ONCE = 3;
/** Of the pool's ten connections, so that events never keep the ledger waiting. */
const MAX_TRANSACTIONS = { all: 5, ofATenant: 3 };

/** Attaches a consumer to each event source, and closes windows. Returns the function that stops it. */
export function startTriggers(platform: Platform): () => Promise<unknown> {
  const { kafka, log, db } = platform;
  const attached = new Map<string, Subscription>();
  const limit = pLimit(MAX_TRANSACTIONS.all);
  const limits = new Map<string, LimitFunction>();
  const groupOf = ({ id, topic }: OpenSource): string => `events.${id}.${topic.name}`.slice(0, 240);

  const watcher = repeat('Looking for event sources', log, async () => {
    const open = new Map((await openSources(db)).map((source) => [groupOf(source), source]));
    for (const [group, source] of open) {
      if (attached.has(group)) continue;
      const own = limits.get(source.tenantId) ?? pLimit(MAX_TRANSACTIONS.ofATenant);
      limits.set(source.tenantId, own);
      attached.set(
        group,
        kafka.subscribe(
          source.topic,
          group,
          (records) => own(() => limit(() => takeEvents(platform, source, records))),
          { partitionsAtOnce: PARTITIONS_AT_ONCE, onFailure: () => noteFailure(db, source.id) },
        ),
      );
    }
    for (const [group, subscription] of attached) {
      if (!open.has(group) && attached.delete(group)) await subscription.stop();
    }
    return LOOK_EVERY_MS;
  });
  const closer = repeat('Closing windows', log, async () =>
    attached.size > 0 && (await closeWindows(platform)) ? 0 : LOOK_EVERY_MS / 2,
  );

  return async () => {
    await Promise.all([watcher.stop(), closer.stop()]);
    await Promise.all([...attached.values()].map((subscription) => subscription.stop()));
  };
}
