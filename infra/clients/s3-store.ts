import { Readable } from 'node:stream';
import { DeleteObjectCommand, GetObjectCommand, paginateListObjectsV2, S3Client } from '@aws-sdk/client-s3';
import { Upload } from '@aws-sdk/lib-storage';
import type { Settings } from '../settings.ts';
import { MissingObject, type Store } from './store.ts';

const TIMEOUT_MS = 30_000;

/** The region, the credentials and any other endpoint come from the SDK's usual variables and files. */
export function s3Store({ FANFARE_STORE, AWS_ENDPOINT_URL, AWS_REGION }: Settings): Store {
  const { hostname: Bucket, pathname } = new URL(FANFARE_STORE);
  const prefix = pathname.replace(/^\/|\/$/g, '').replace(/.$/, '$&/');
  const client = new S3Client({
    endpoint: AWS_ENDPOINT_URL,
    region: AWS_REGION ?? (AWS_ENDPOINT_URL && 'us-east-1'),
    // Other servers than Amazon's rarely have a host name per bucket, or its newer checksums.
    forcePathStyle: AWS_ENDPOINT_URL !== undefined,
    requestChecksumCalculation: 'WHEN_REQUIRED',
    responseChecksumValidation: 'WHEN_REQUIRED',
    requestHandler: { connectionTimeout: TIMEOUT_MS, socketTimeout: TIMEOUT_MS },
  });

  async function get(key: string, Range: string): Promise<Readable> {
    try {
      return (await client.send(new GetObjectCommand({ Bucket, Key: prefix + key, Range }))).Body as Readable;
    } catch (error) {
      throw (error as Error).name === 'NoSuchKey' ? new MissingObject(key) : error;
    }
  }

  async function list(folder: string): Promise<{ key: string; modifiedAt: Date }[]> {
    const pages = await Array.fromAsync(paginateListObjectsV2({ client }, { Bucket, Prefix: `${prefix}${folder}/` }));
    return pages
      .flatMap((page) => page.Contents ?? [])
      .map(({ Key = '', LastModified }) => ({ key: Key.slice(prefix.length), modifiedAt: LastModified as Date }));
  }

  return {
    list,
    async write(key, content) {
      const Body = Buffer.isBuffer(content) ? content : Readable.from(content, { objectMode: false });
      await new Upload({ client, queueSize: 2, params: { Bucket, Key: prefix + key, Body } }).done();
    },
    async read(key, start, length) {
      const bytes = Buffer.concat(await (await get(key, `bytes=${start}-${start + length - 1}`)).toArray());
      if (bytes.length !== length) throw new MissingObject(key);
      return bytes;
    },
    async *stream(key, start) {
      yield* await get(key, `bytes=${start}-`);
    },
    async remove(key) {
      for (const object of [...(await list(key)), { key }]) {
        await client.send(new DeleteObjectCommand({ Bucket, Key: prefix + object.key }));
      }
    },
  };
}
