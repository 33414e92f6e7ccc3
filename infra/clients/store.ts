import { randomUUID } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { mkdir, open, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';

export interface Store {
  /** The object appears whole and durable, or not at all. */
  write(key: string, content: Buffer | AsyncIterable<Buffer>): Promise<void>;
  read(key: string, start: number, length: number): Promise<Buffer>;
  stream(key: string, start: number): AsyncIterable<Buffer>;
  /** Removes an object, or all objects in a folder. */
  remove(key: string): Promise<void>;
}

export function folderStore(root: string): Store {
  return {
    async write(key, content) {
      const path = join(root, key);
      const draft = `${path}.${randomUUID()}.draft`;
      await mkdir(dirname(path), { recursive: true, mode: 0o700 });
      try {
        await writeFile(draft, content, { flush: true });
        await rename(draft, path);
      } finally {
        await rm(draft, { force: true });
      }
      await using folder = await open(dirname(path));
      await folder.sync();
    },
    async read(key, start, length) {
      await using file = await open(join(root, key));
      const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(length), 0, length, start);
      if (bytesRead < length) throw new Error(`The stored object ${key} is shorter than it was written.`);
      return buffer;
    },
    stream: (key, start) => createReadStream(join(root, key), { start, highWaterMark: 1 << 18 }),
    remove: (key) => rm(join(root, key), { recursive: true, force: true }),
  };
}
