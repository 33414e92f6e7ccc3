import { open } from 'node:fs/promises';
import { draw } from './progress.ts';

/** Gives a file to `send` as a stream, and draws how much of it has gone. */
export async function upload<Result>(
  path: string,
  send: (content: ReadableStream<Uint8Array>) => Promise<Result>,
): Promise<Result> {
  await using handle = await open(path);
  const stats = await handle.stat();
  if (stats.isDirectory()) throw new Error('it is a folder.');
  async function* chunks(): AsyncGenerator<Uint8Array> {
    let done = 0;
    for await (const chunk of handle.createReadStream({ autoClose: false, highWaterMark: 1 << 18 })) {
      done += chunk.length;
      draw({ done: Math.min(done, stats.size), total: stats.size, note: 'bytes uploaded' });
      yield chunk;
    }
  }
  return await send(ReadableStream.from(chunks())).finally(draw);
}
