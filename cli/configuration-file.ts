import { open, readFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { parse } from 'yaml';
import { z } from 'zod';
import type { Client } from '../schema/operations/client.ts';
import { type Configuration, configuration } from '../schema/operations/configuration.ts';
import { kinds, providerFields } from '../schema/operations/kinds.ts';
import { check, Refusal } from '../schema/operations/refusal.ts';

/** In a file, an audience names a path. The server only ever sees the upload. */
const fileSchema = configuration.extend({
  audiences: z.array(kinds.audiences.spec.extend({ file: z.string(), encoding: z.string().optional() })).nullish(),
});

interface Surroundings {
  client: Client;
  env: NodeJS.ProcessEnv;
  encoding?: string;
}

/** Reads what `apply` is given, fills in the environment, and uploads the audience files. */
export async function readConfiguration(path: string, surroundings: Surroundings): Promise<Configuration> {
  const document = parseDocument(path, await readFile(path));
  if (Array.isArray(document.providers)) {
    document.providers = document.providers.map((provider) => fillProvider(provider, surroundings.env));
  }
  const { audiences, ...rest } = check(fileSchema, document, path);

  const uploaded: Configuration['audiences'] = [];
  for (const { file, encoding = surroundings.encoding, ...audience } of audiences ?? []) {
    try {
      await using handle = await open(resolve(dirname(path), file));
      if ((await handle.stat()).isDirectory()) throw new Error('it is a folder.');
      const content = ReadableStream.from(handle.createReadStream({ autoClose: false, highWaterMark: 1 << 18 }));
      const { id } = await surroundings.client('files.upload', { encoding }, content);
      uploaded.push({ ...audience, file: id });
    } catch (error) {
      throw new Error(`audience ${audience.name}: ${file}: ${(error as Error).message}`);
    }
  }
  return { ...rest, audiences: uploaded };
}

function parseDocument(path: string, bytes: Buffer): Record<string, unknown> {
  try {
    const document = parse(new TextDecoder('utf-8', { fatal: true }).decode(bytes).replace(/\r\n?/g, '\n'), {
      merge: true,
    });
    if (document === null) throw new Error('the file is empty.');
    return document;
  } catch (error) {
    throw new Refusal('invalid', `${path}: ${(error as Error).message}`);
  }
}

function fillProvider(provider: unknown, env: NodeJS.ProcessEnv): unknown {
  return JSON.parse(JSON.stringify(provider), (key, value: unknown) => {
    if (typeof value !== 'string' || !value.includes('${')) return value;
    const text = value.replace(/\$(\$?)\{(\w+)\}/g, (whole, escaped: string, name: string) => {
      if (escaped) return whole.slice(1);
      if (env[name] === undefined)
        throw new Refusal('invalid', `A provider's ${key} needs the environment variable ${name}.`);
      return env[name];
    });
    // The environment holds only text, also for a field that takes a number.
    const field = (providerFields as Record<string, z.ZodType | undefined>)[key];
    return field && !field.safeParse(text).success && /^([\d.]+|true|false)$/.test(text) ? parse(text) : text;
  });
}
