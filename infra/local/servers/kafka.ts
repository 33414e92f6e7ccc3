import { existsSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { execa } from 'execa';
import { probePort, type ServerRecipe, type StackPlace } from '../server.ts';
import { installKafka } from '../toolchain.js';

export async function kafka({ dir, tools, ports, kafkaClusterId }: StackPlace): Promise<ServerRecipe> {
  const cwd = join(dir, 'kafka');
  await mkdir(cwd, { recursive: true });
  const settings = [
    'process.roles=broker,controller',
    'node.id=1',
    `controller.quorum.voters=1@127.0.0.1:${ports.kafkaController}`,
    `listeners=PLAINTEXT://127.0.0.1:${ports.kafka},CONTROLLER://127.0.0.1:${ports.kafkaController}`,
    `advertised.listeners=PLAINTEXT://127.0.0.1:${ports.kafka}`,
    'controller.listener.names=CONTROLLER',
    'log.dirs=data',
    'auto.create.topics.enable=false',
    'offsets.topic.replication.factor=1',
    'offsets.topic.num.partitions=1',
    'transaction.state.log.replication.factor=1',
    'transaction.state.log.min.isr=1',
    'group.initial.rebalance.delay.ms=0',
    'group.min.session.timeout.ms=1000',
    'log.cleaner.dedupe.buffer.size=8388608',
    'num.network.threads=1',
    'num.io.threads=2',
  ];
  await writeFile(join(cwd, 'server.properties'), settings.join('\n'));

  const command = join(tools, 'lib', 'jvm', 'bin', 'java');
  // The broker shares a few cores with everything else and mostly moves bytes, so the
  // optimising compiler and a concurrent collector would cost more than they save.
  const java = [
    '-Xmx512m',
    '-XX:+UseSerialGC',
    '-XX:TieredStopAtLevel=1',
    '-Dorg.slf4j.simpleLogger.defaultLogLevel=warn',
    '-Dorg.slf4j.simpleLogger.showDateTime=true',
    '-cp',
    join(await installKafka(), '*'),
  ];
  if (!existsSync(join(cwd, 'data', 'meta.properties'))) {
    const format = ['format', `--cluster-id=${kafkaClusterId}`, '--config=server.properties'];
    await execa(command, [...java, 'kafka.tools.StorageTool', ...format], { cwd });
  }
  return { command, args: [...java, 'kafka.Kafka', 'server.properties'], cwd, probe: () => probePort(ports.kafka) };
}
