// The one adapter through which Fanfare uses Kafka, so that the client can be replaced.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Admin, Consumer, KafkaMessage, Producer, SASLOptions } from 'kafkajs';
import { LRUCache } from 'lru-cache';
import type { Logger } from 'pino';
import type { Topic } from '../../schema/kafka/topics.ts';
import { repeat } from '../repeat.ts';
import type { Settings } from '../settings.ts';
import { kafkajs } from './kafkajs.ts';
import { tlsFiles } from './tls.ts';

const MAX_RECORD_BYTES = 8 << 20;
const USUAL_RECORD_BYTES = 1_000_000;
const DISCONNECT_WITHIN_MS = 3000;
const CHECK_CONSUMER_MS = 1000;
const LIST_TOPICS_EVERY_MS = 5000;

export interface KafkaRecord {
  key?: string;
  value: Buffer | string;
  headers: Record<string, string>;
  /** Of one that is read: when it was written, in epoch milliseconds. */
  at?: number;
}

type Handler = (records: KafkaRecord[], partition: number, nextOffset: bigint) => Promise<void> | void;

interface SubscribeOptions {
  partitionsAtOnce?: number;
  /** Called whenever the consumer couldn't attach, or gave up on some records. It goes on trying. */
  onFailure?(): Promise<void>;
}

export interface Subscription {
  /** Resolves when the consumer has first joined its group. */
  joined: Promise<void>;
  stop(): Promise<void>;
}

export interface Kafka {
  /** Creates the topic where it is missing. Records may be stored twice. */
  publish(topic: Topic, records: KafkaRecord[]): Promise<void>;
  /** Keeps a consumer attached, through any failure. Records may arrive twice. */
  subscribe(topic: Topic, group: string, handle: Handler, options?: SubscribeOptions): Subscription;
  /** Reads the topic from its start to where it ends now. */
  readAll(topic: Topic, handle: (record: KafkaRecord) => void): Promise<void>;
  ensureTopic(topic: Topic): Promise<void>;
  hasTopic(topic: Topic): Promise<boolean>;
  check(): Promise<unknown>;
  close(): Promise<void>;
}

/** The broker's own refusal, which asking again won't change. */
export function isRefusedByKafka(error: unknown): boolean {
  const { name, retriable, cause } = error as Error & { retriable?: boolean };
  return (name === 'KafkaJSProtocolError' && !retriable) || (cause instanceof Error && isRefusedByKafka(cause));
}

export function connectKafka(settings: Settings, log: Logger): Kafka {
  const {
    KAFKA_SASL_MECHANISM: mechanism,
    KAFKA_SASL_USERNAME: username,
    KAFKA_SASL_PASSWORD: password = '',
  } = settings;
  const prefixed = (name: string): string => `${settings.KAFKA_PREFIX}.${name}`;
  const nameOf = ({ name, isOutside }: Topic): string => (isOutside ? name : prefixed(name));
  const kafka = new kafkajs.Kafka({
    clientId: 'fanfare',
    brokers: settings.KAFKA_BROKERS,
    ssl: tlsFiles(settings, 'KAFKA') ?? settings.KAFKA_TLS,
    sasl: username ? ({ mechanism, username, password } as SASLOptions) : undefined,
    connectionTimeout: 5000,
    retry: { initialRetryTime: 50, maxRetryTime: 1000, retries: 5 },
    // It logs as errors what it then retries with success. What it gives up on is thrown.
    logLevel: kafkajs.logLevel.WARN,
    logCreator: () => (entry) => log.debug({ kafka: entry.log }),
  });
  // Its idempotent producer can drop a record while reporting success.
  const newProducer = (): Producer =>
    kafka.producer({
      idempotent: false,
      allowAutoTopicCreation: false,
      // So that it soon uses the partitions that a lane has gained.
      metadataMaxAge: 30_000,
      createPartitioner: kafkajs.Partitioners.DefaultPartitioner,
    });
  const beatMs = Math.ceil(Math.min(1000, settings.FANFARE_LEASE / 5));
  // Somebody else's topic may fail at any time, which must not cost the lanes their producer.
  const producers = { own: newProducer(), outside: newProducer() };
  const ensured = new Map<string, { partitions: number; ensuring: Promise<void> }>();

  const listed = new LRUCache<string, string[]>({
    max: 1,
    ttl: LIST_TOPICS_EVERY_MS,
    ignoreFetchAbort: true,
    fetchMethod: () => withAdmin(kafka.admin(), (admin) => admin.listTopics()),
  });

  function ensureTopic(topic: Topic): Promise<void> {
    if (topic.isOutside) return Promise.resolve();
    const known = ensured.get(topic.name);
    const { partitions, ensuring } =
      known && known.partitions >= topic.partitions
        ? known
        : {
            ...topic,
            ensuring: withAdmin(kafka.admin(), (admin) =>
              createTopic(admin, { ...topic, name: nameOf(topic) }, settings.KAFKA_BROKERS.length),
            ),
          };
    ensured.set(topic.name, { partitions, ensuring });
    return ensuring.catch((error: unknown) => {
      ensured.delete(topic.name);
      throw error;
    });
  }

  function subscribe(topic: Topic, group: string, handle: Handler, options: SubscribeOptions = {}): Subscription {
    const { partitionsAtOnce = 1, onFailure } = options;
    let consumer: Consumer | undefined;
    let crash: Error | undefined;
    const joined = Promise.withResolvers<void>();

    async function attach(): Promise<void> {
      await ensureTopic(topic);
      consumer = kafka.consumer({
        groupId: prefixed(group),
        sessionTimeout: settings.FANFARE_LEASE,
        rebalanceTimeout: settings.FANFARE_LEASE,
        heartbeatInterval: beatMs,
        // It beats between fetches. A record ends the wait at once.
        maxWaitTimeInMs: beatMs,
        maxBytes: 4 << 20,
        allowAutoTopicCreation: false,
        retry: { retries: 8, restartOnFailure: async () => false },
      });
      consumer.on(consumer.events.CRASH, ({ payload }) => {
        crash = payload.error;
      });
      await consumer.connect();
      await consumer.subscribe({ topic: nameOf(topic), fromBeginning: true });
      await consumer.run({
        autoCommitInterval: 1000,
        eachBatchAutoResolve: false,
        partitionsConsumedConcurrently: partitionsAtOnce,
        async eachBatch({ batch, resolveOffset, heartbeat }) {
          // A batch that waits for its turn or for Postgres must not cost the consumer its place.
          const beating = setInterval(() => heartbeat().catch(() => {}), beatMs);
          try {
            await handle(batch.messages.map(toRecord), batch.partition, BigInt(batch.lastOffset()) + 1n);
          } finally {
            clearInterval(beating);
          }
          resolveOffset(batch.lastOffset());
        },
      });
    }

    async function detach(): Promise<void> {
      await disconnect(consumer);
      consumer = undefined;
      crash = undefined;
    }

    const keeper = repeat(`The consumer of ${topic.name}`, log, async () => {
      try {
        if (!consumer) await attach();
        // A broker that has just started is still loading its groups, which is no fault.
        if (crash?.message.includes('coordinator is loading')) return await detach().then(() => 100);
        if (crash) throw crash;
        joined.resolve();
        return CHECK_CONSUMER_MS;
      } catch (error) {
        ensured.delete(topic.name);
        await Promise.allSettled([detach(), onFailure?.()]);
        throw error;
      }
    });
    return { joined: joined.promise, stop: () => keeper.stop().then(detach) };
  }

  return {
    async publish(topic, records) {
      const whose = topic.isOutside ? 'outside' : 'own';
      const producer = producers[whose];
      try {
        await ensureTopic(topic);
        await producer.connect();
        for (const messages of inRequests(records, topic.isOutside ? USUAL_RECORD_BYTES : MAX_RECORD_BYTES))
          await producer.send({ topic: nameOf(topic), acks: -1, messages });
      } catch (error) {
        // A producer asks for the metadata of every topic it has used, and one deleted topic fails them all.
        ensured.delete(topic.name);
        if (producers[whose] === producer) producers[whose] = newProducer();
        void disconnect(producer);
        throw error;
      }
    },

    subscribe,
    async readAll(topic, handle) {
      await ensureTopic(topic);
      const ranges = await withAdmin(kafka.admin(), (admin) => admin.fetchTopicOffsets(nameOf(topic)));
      const unread = new Map(
        ranges.filter(({ low, high }) => low !== high).map(({ partition, high }) => [partition, BigInt(high)]),
      );
      if (unread.size === 0) return;
      const { promise, resolve, reject } = Promise.withResolvers<void>();
      const subscription = subscribe(topic, `reader.${randomUUID()}`, (records, partition, nextOffset) => {
        try {
          records.forEach(handle);
        } catch (error) {
          reject(error);
        }
        if (nextOffset >= (unread.get(partition) ?? 0)) unread.delete(partition);
        if (unread.size === 0) resolve();
      });
      await promise.finally(subscription.stop);
    },
    ensureTopic,
    hasTopic: async (topic) => (await listed.fetch(''))?.includes(nameOf(topic)) ?? false,
    check: () => withAdmin(kafka.admin({ retry: { retries: 0 } }), (admin) => admin.describeCluster()),
    close: async () => void (await Promise.all(Object.values(producers).map(disconnect))),
  };
}

async function createTopic(
  admin: Admin,
  { name, partitions, retentionMs }: Topic,
  namedBrokers: number,
): Promise<void> {
  // The cluster lists only the brokers that are up, and a topic keeps the replicas that it is made with.
  const replicas = Math.min(3, Math.max(namedBrokers, (await admin.describeCluster()).brokers.length));
  const configuration = {
    'retention.ms': retentionMs,
    // Kafka deletes whole segments.
    'segment.ms': retentionMs / 10,
    'max.message.bytes': MAX_RECORD_BYTES,
    'min.insync.replicas': replicas === 3 ? 2 : 1,
  };
  await admin.createTopics({
    // Its own wait races with KRaft. Fetching the metadata is retried until there are leaders.
    waitForLeaders: false,
    topics: [
      {
        topic: name,
        numPartitions: partitions,
        replicationFactor: replicas,
        configEntries: Object.entries(configuration).map(([name, value]) => ({ name, value: String(value) })),
      },
    ],
  });
  for (let tries = 1; ; tries++) {
    try {
      const {
        topics: [made],
      } = await admin.fetchTopicMetadata({ topics: [name] });
      if ((made?.partitions.length ?? 0) >= partitions) return;
      await admin.createPartitions({ topicPartitions: [{ topic: name, count: partitions }] });
      await sleep(20);
    } catch (error) {
      if (tries === 50) throw error;
      await sleep(20);
    }
  }
}

async function withAdmin<Result>(admin: Admin, act: (admin: Admin) => Promise<Result>): Promise<Result> {
  try {
    await admin.connect();
    return await act(admin);
  } finally {
    await disconnect(admin);
  }
}

/** Disconnecting can hang while the broker is away. */
async function disconnect(client?: { disconnect(): Promise<void> }): Promise<void> {
  await Promise.race([client?.disconnect().catch(() => {}), sleep(DISCONNECT_WITHIN_MS, undefined, { ref: false })]);
}

function toRecord({ value, headers = {}, timestamp }: KafkaMessage): KafkaRecord {
  return {
    value: value ?? '',
    at: Number(timestamp),
    headers: Object.fromEntries(Object.entries(headers).map(([name, text]) => [name, String(text)])),
  };
}

/** The broker's limit on a record also holds for all that one request adds to a partition. */
function* inRequests(records: KafkaRecord[], mostBytes: number): Generator<KafkaRecord[]> {
  let start = 0;
  let bytes = 0;
  for (const [index, { value }] of records.entries()) {
    bytes += Buffer.byteLength(value);
    if (bytes < mostBytes / 2 && index < records.length - 1) continue;
    yield records.slice(start, index + 1);
    [start, bytes] = [index + 1, 0];
  }
}
