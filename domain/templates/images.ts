import { hash } from 'node:crypto';
import { fileTypeFromBuffer } from 'file-type';
import { MissingObject, readObject } from '../../infra/clients/store.ts';
import type { Platform } from '../../infra/platform.ts';
import { Refusal } from '../../schema/operations/refusal.ts';
import { IMAGE_ID } from '../../schema/operations/specs/template.ts';
import { readAtMost } from '../access/bodies.ts';
import type { Call } from '../access/call.ts';

export const IMAGE_PATH = '/i';
const MAX_MEGABYTES = 5;

/** An image is named by its content, so a message that has gone never changes. SVG is left out: it can hold scripts. */
export async function storeImage(call: Call, upload: AsyncIterable<Uint8Array>): Promise<{ id: string; url: string }> {
  const content = await readAtMost(upload, MAX_MEGABYTES, 'The image');
  const id = `${hash('sha256', content)}.${(await fileTypeFromBuffer(content))?.ext.replace('apng', 'png')}`;
  if (!IMAGE_ID.test(id)) throw new Refusal('invalid', 'The image must be PNG, JPEG, GIF or WebP.');
  await call.store.write(`${call.member.tenantId}/images/${id}`, content);
  return { id, url: imageUrl(call, call.member.tenantId, id) };
}

export function imageUrl({ settings }: Platform, tenantId: string, id: string): string {
  return `${settings.FANFARE_PUBLIC_URL}${IMAGE_PATH}/${tenantId}/${id}`;
}

export async function readImage({ store }: Platform, tenantId: string, id: string): Promise<Buffer> {
  const missing = new Refusal('not-found', `No uploaded image has the id ${id}.`);
  if (!IMAGE_ID.test(id) || !/^[0-9a-f-]{36}$/.test(tenantId)) throw missing;
  return readObject(store, `${tenantId}/images/${id}`).catch((error) =>
    Promise.reject(error instanceof MissingObject ? missing : error),
  );
}
