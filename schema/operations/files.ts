import { z } from 'zod';
import { operation, text } from './operation.ts';

export const fileOperations = {
  'files.upload': operation({
    method: 'post',
    path: '/files',
    summary: 'Upload a CSV file for an audience to name',
    role: 'editor',
    upload: 'text/csv',
    input: z.strictObject({ encoding: text(40).default('utf-8') }),
    output: z.object({ id: z.string(), columns: z.array(z.string()), rows: z.int() }),
    audited: ['id', 'rows'],
  }),
  'images.upload': operation({
    method: 'post',
    path: '/images',
    summary: 'Upload a PNG, JPEG, GIF or WebP file for an image to name',
    role: 'editor',
    upload: 'application/octet-stream',
    input: z.strictObject({}),
    output: z.object({ id: z.string(), url: z.string() }),
    audited: ['id'],
  }),
};
