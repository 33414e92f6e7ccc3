// Servers as production has them. Each function returns the settings that reach it.
import { once } from 'node:events';
import { appendFile, chown, mkdir, readFile, stat, writeFile } from 'node:fs/promises';
import { connect, createSecureServer } from 'node:http2';
import { join } from 'node:path';
import { CreateBucketCommand, S3Client } from '@aws-sdk/client-s3';
import getPort from 'get-port';
import { inject, onTestFinished } from 'vitest';
import { startServer } from '../../infra/local/server.ts';
import { kafka } from '../../infra/local/servers/kafka.ts';
import { loadState } from '../../infra/local/state.ts';
import { installTools } from '../../infra/local/toolchain.js';
import { testPrograms } from './installation.ts';

const clientFiles = (server, { certPath, keyPath }) => ({
  [`${server}_TLS_CA`]: certPath,
  [`${server}_TLS_CERT`]: certPath,
  [`${server}_TLS_KEY`]: keyPath,
});

async function start(dir, name, recipe) {
  await mkdir(join(dir, 'logs'), { recursive: true });
  onTestFinished((await startServer(dir, name, { ...recipe, stopSignal: 'SIGKILL' })).stop);
}

export async function postgresWithTls({ query }, url, { key, cert, certPath }) {
  const data = join(inject('dir'), 'postgres');
  const { uid, gid } = await stat(data);
  for (const [name, content] of [
    ['server.key', key],
    ['server.crt', cert],
  ]) {
    await writeFile(join(data, name), content, { mode: 0o600 });
    await chown(join(data, name), uid, gid);
  }
  await query('alter system set ssl = on');
  await query('select pg_reload_conf()');
  return { DATABASE_URL: `${url.replace('127.0.0.1', 'localhost')}?sslmode=verify-full&sslrootcert=${certPath}` };
}

export async function redisWithTls({ platform, env }, tls) {
  const port = await getPort();
  const files = ['tls-cert-file', tls.certPath, 'tls-key-file', tls.keyPath, 'tls-ca-cert-file', tls.certPath];
  await platform.redis.config('SET', ...files, 'tls-port', port);
  onTestFinished(() => platform.redis.config('SET', 'tls-port', 0));
  return { REDIS_URL: env.REDIS_URL.replace('redis:', 'rediss:').replace(/\d+$/, port), ...clientFiles('REDIS', tls) };
}

/** A broker of its own, whose only listener for clients demands TLS and a login. */
export async function kafkaWithSasl(dir, { key, cert, certPath }) {
  const state = await loadState(dir);
  const recipe = await kafka({ ...state, dir, tools: await installTools() });
  const path = join(recipe.cwd, 'server.properties');
  await writeFile(join(recipe.cwd, 'keystore.pem'), key + cert);
  await writeFile(path, (await readFile(path, 'utf8')).replaceAll('PLAINTEXT://', 'SASL_SSL://'));
  const login =
    'org.apache.kafka.common.security.plain.PlainLoginModule required username="shop" password="secret" user_shop="secret";';
  const settings = [
    '',
    'listener.security.protocol.map=SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT',
    'inter.broker.listener.name=SASL_SSL',
    'sasl.enabled.mechanisms=PLAIN',
    'sasl.mechanism.inter.broker.protocol=PLAIN',
    `listener.name.sasl_ssl.plain.sasl.jaas.config=${login}`,
    'ssl.keystore.type=PEM',
    'ssl.keystore.location=keystore.pem',
    'ssl.truststore.type=PEM',
    `ssl.truststore.location=${certPath}`,
  ];
  await appendFile(path, settings.join('\n'));
  await start(dir, 'kafka', recipe);
  return {
    KAFKA_BROKERS: `127.0.0.1:${state.ports.kafka}`,
    KAFKA_TLS_CA: certPath,
    KAFKA_SASL_USERNAME: 'shop',
    KAFKA_SASL_PASSWORD: 'secret',
  };
}

/** Temporal's development server has no TLS, so a gateway before it demands a client certificate and an API key. */
export async function temporalBehindGateway({ env }, tls) {
  const upstream = connect(`http://${env.TEMPORAL_ADDRESS}`);
  const gateway = createSecureServer({ key: tls.key, cert: tls.cert, ca: tls.cert, requestCert: true }).on(
    'stream',
    (stream, headers) => {
      stream.on('error', () => {});
      if (headers.authorization !== 'Bearer api-key')
        return stream.respond({ 'content-type': 'application/grpc', 'grpc-status': 16 }, { endStream: true });
      const request = upstream.request({ ...headers, ':scheme': 'http' }).on('error', () => stream.close());
      const trailers = {};
      request.on('trailers', (received) => Object.assign(trailers, received));
      request.on('response', (response) => {
        if (stream.destroyed) return;
        const isAll = 'grpc-status' in response;
        stream.respond(response, { endStream: isAll, waitForTrailers: !isAll });
        if (!isAll) request.pipe(stream.on('wantTrailers', () => stream.sendTrailers(trailers)));
      });
      return stream.on('close', () => request.close(8)).pipe(request);
    },
  );
  await once(gateway.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void [gateway.close(), upstream.destroy()]);
  const address = `127.0.0.1:${gateway.address().port}`;
  return {
    TEMPORAL_ADDRESS: address,
    TEMPORAL_TLS_SERVER_NAME: 'localhost',
    TEMPORAL_API_KEY: 'api-key',
    ...clientFiles('TEMPORAL', tls),
  };
}

export async function seaweedS3(dir) {
  const credentials = { accessKeyId: 'shop', secretAccessKey: 'secret' };
  const identity = {
    name: 'shop',
    credentials: [{ accessKey: 'shop', secretKey: 'secret' }],
    actions: ['Admin', 'Read', 'Write', 'List'],
  };
  await writeFile(join(dir, 's3.json'), JSON.stringify({ identities: [identity] }));
  const ports = {};
  for (const part of ['master', 'volume', 'filer', 's3']) {
    for (const option of [`${part}.port`, `${part}.port.grpc`]) ports[option] = await getPort();
  }
  const endpoint = `http://127.0.0.1:${ports['s3.port']}`;
  const client = new S3Client({ endpoint, credentials, region: 'us-east-1', forcePathStyle: true, maxAttempts: 1 });
  const options = {
    ...ports,
    dir: '.',
    ip: '127.0.0.1',
    'ip.bind': '127.0.0.1',
    's3.config': 's3.json',
    's3.port.iceberg': 0,
    'master.volumeSizeLimitMB': 64,
    'master.telemetry': false,
    'volume.max': 20,
  };
  await start(dir, 'seaweed', {
    command: join(await testPrograms(), 'bin', 'weed'),
    args: ['server', '-s3', ...Object.entries(options).map(([name, value]) => `-${name}=${value}`)],
    cwd: dir,
    probe: () => client.send(new CreateBucketCommand({ Bucket: 'fanfare' })),
  });
  return {
    FANFARE_STORE: 's3://fanfare/some/prefix',
    AWS_ENDPOINT_URL: endpoint,
    AWS_ACCESS_KEY_ID: 'shop',
    AWS_SECRET_ACCESS_KEY: 'secret',
  };
}
