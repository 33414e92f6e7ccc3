import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { type FileHandle, mkdir, open, readdir, rename, rm, stat, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';

/** No retry will bring it back: it has to be restored. */
export class MissingObject extends Error {
  constructor(key: string) {
    super(`the stored object ${key} is missing or cut short`);
  }
}

export interface Store {
  /** The object appears whole and durable, or not at all. */
  write(key: string, content: Buffer | AsyncIterable<Buffer>): Promise<void>;
  read(key: string, start: number, length: number): Promise<Buffer>;
  stream(key: string, start: number): AsyncIterable<Buffer>;
  /** Removes an object, or all objects in a folder. */
  remove(key: string): Promise<void>;
  list(folder: string): Promise<{ key: string; modifiedAt: Date }[]>;
}

export function folderStore(root: string): Store {
  const openObject = (key: string): Promise<FileHandle> =>
    open(join(root, key)).catch((error) => Promise.reject(error.code === 'ENOENT' ? new MissingObject(key) : error));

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
      await using file = await openObject(key);
      const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(length), 0, length, start);
      if (bytesRead < length) throw new MissingObject(key);
      return buffer;
    },
    async *stream(key, start) {
      yield* (await openObject(key)).createReadStream({ start, highWaterMark: 1 << 18 });
    },
    async list(folder) {
      const objects = [];
      for (const name of existsSync(join(root, folder)) ? await readdir(join(root, folder)) : []) {
        // An upload's draft is renamed when it ends.
        const found = await stat(join(root, folder, name)).catch(() => undefined);
        if (found) objects.push({ key: `${folder}/${name}`, modifiedAt: found.mtime });
      }
      return objects;
    },
    remove: (key) => rm(join(root, key), { recursive: true, force: true }),
  };
}

export function readObject(store: Store, key: string): Promise<Buffer> {
  return Array.fromAsync(store.stream(key, 0)).then(Buffer.concat);
}
