import { readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { kafkajs } from '../../infra/clients/kafkajs.ts';
import { until } from '../support/processes.ts';

export async function deleteTopic(settings, { name }) {
  const admin = new kafkajs.Kafka({ brokers: settings.KAFKA_BROKERS, logLevel: 0 }).admin();
  await admin.connect();
  await admin.deleteTopics({ topics: [`${settings.KAFKA_PREFIX}.${name}`] });
  await admin.disconnect();
}

const pidOf = (scene, server) =>
  Number.parseInt(readFileSync(join(scene.dir, `${server}.pid`), { encoding: 'utf8', flag: 'a+' }), 10);

const killRoles =
  (...names) =>
  async (scene) => {
    if (names.some((name) => name.startsWith('pipeline'))) scene.allowUnknowns();
    await Promise.all(names.map((name) => scene.processes[name].kill()));
    await sleep(scene.random(2000));
    const returnedAt = Date.now();
    await Promise.all(names.map(scene.start));
    await scene.untilSending();
    scene.resumedAfter(Date.now() - returnedAt);
  };

/** `fanfare dev` starts it again. While that is frozen, the outage lasts, at times past the lease. */
const killServer = (name) => async (scene) => {
  const [dev, pid] = [Number(readlinkSync(join(scene.dir, 'lock'))), pidOf(scene, name)];
  process.kill(dev, 'SIGSTOP');
  try {
    process.kill(pid, 'SIGKILL');
    await sleep(scene.random(1.3 * scene.leaseMs));
  } finally {
    process.kill(dev, 'SIGCONT');
  }
  const ready = () =>
    fetch(`${scene.env.FANFARE_URL}/readyz`).then(
      ({ ok }) => ok,
      () => false,
    );
  await until(
    `${name} is back`,
    async () => pidOf(scene, name) && pidOf(scene, name) !== pid && (await ready()),
    120_000,
    250,
  );
};

const freeze = (name) => async (scene) => {
  if (name.startsWith('pipeline')) scene.allowUnknowns();
  scene.processes[name].signal('SIGSTOP');
  await sleep(1.2 * scene.leaseMs + scene.random(scene.leaseMs / 2));
  scene.processes[name].signal('SIGCONT');
};

const mood = (name) => async (scene) => {
  for (const vendor of scene.vendors) vendor.mood = name;
  await sleep(500 + scene.random(2500));
  for (const vendor of scene.vendors) vendor.mood = undefined;
};

export const faults = {
  'SIGKILL of the api': killRoles('api'),
  'SIGKILL of the workflows': killRoles('workflows'),
  'SIGKILL of the recorder': killRoles('recorder'),
  'SIGKILL of one pipeline': killRoles('pipeline1'),
  'SIGKILL of both pipelines': killRoles('pipeline1', 'pipeline2'),
  'SIGSTOP of a pipeline past its lease': freeze('pipeline2'),
  'SIGSTOP of the recorder past its lease': freeze('recorder'),
  'SIGKILL of Kafka': killServer('kafka'),
  'SIGKILL of Postgres': killServer('postgres'),
  'SIGKILL of Redis': killServer('redis'),
  'SIGKILL of Temporal': killServer('temporal'),
  'Redis flushed': (scene) => scene.platform.redis.flushall(),

  "a lane's topic deleted": (scene) => deleteTopic(scene.platform.settings, scene.lanes[scene.random(2)]),

  async 'a pause while Temporal is frozen'(scene) {
    const temporal = pidOf(scene, 'temporal');
    process.kill(temporal, 'SIGSTOP');
    await scene.pauseAndWatch().finally(() => process.kill(temporal, 'SIGCONT'));
  },

  /** From here to the end of the run. */
  async 'every batch delivered twice'(scene) {
    const { kafka } = scene.platform;
    scene.copiers ??= scene.lanes.map((lane) =>
      kafka.subscribe(lane, `copier.${lane.name}`, async (records) => {
        const originals = records.filter(({ headers }) => !headers.copy);
        await kafka.publish(
          lane,
          originals.map(({ value, headers }) => ({ value, headers: { ...headers, copy: 'yes' } })),
        );
      }),
    );
    await Promise.all(scene.copiers.map(({ joined }) => joined));
  },

  async 'a rolling SIGTERM restart'(scene) {
    for (const name of ['pipeline1', 'pipeline2', 'recorder']) {
      await scene.processes[name].stop();
      await scene.start(name);
    }
  },

  'providers throttle': mood('throttle'),
  'providers hang': mood('hang'),
  'providers answer garbage': mood('garbage'),
  'providers drop the connection before taking a message': mood('drop-before'),
  'providers drop the connection after taking a message': mood('drop-after'),
};
