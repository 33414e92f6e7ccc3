import { startCourier } from '../domain/deliveries/courier.ts';
import { createRecorder } from '../domain/messages/recorder.ts';
import { createRelay } from '../domain/messages/relay.ts';
import { createApplier } from '../domain/receipts/applying.ts';
import { relaySuppressions } from '../domain/suppressions/events.ts';
import { repeat } from '../infra/repeat.ts';
import { detailsTopic, RECORDER_GROUP } from '../schema/kafka/topics.ts';
import type { Role } from './role.ts';

const APPLY_EVERY_MS = { busy: 100, idle: 500 };
const RELAY_SUPPRESSIONS_EVERY_MS = 1000;

export const start: Role = async (platform) => {
  const { kafka, log } = platform;
  const subscription = kafka.subscribe(detailsTopic, RECORDER_GROUP, createRecorder(platform));
  await subscription.joined;
  const relay = repeat('Publishing outcomes', log, createRelay(platform));
  const suppressionRelay = repeat('Publishing suppressions', log, async () =>
    (await relaySuppressions(platform)) > 0 ? 0 : RELAY_SUPPRESSIONS_EVERY_MS,
  );
  const apply = createApplier(platform);
  const applier = repeat('Applying receipts', log, async () =>
    (await apply()) ? APPLY_EVERY_MS.busy : APPLY_EVERY_MS.idle,
  );
  const stopCourier = startCourier(platform, ['webhook', 'sink']);
  return async () => {
    await Promise.all([relay.stop(), suppressionRelay.stop(), applier.stop(), stopCourier()]);
    await subscription.stop();
  };
};
