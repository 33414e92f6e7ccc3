import { unescape as decode } from 'node:querystring';
import { Pool } from 'undici';
import { z } from 'zod';
import { toMilliseconds } from '../../../schema/duration.ts';
import { outsideChannels } from '../../../schema/words.ts';
import { join } from '../../templates/liquid.ts';
import { subjectOf } from '../../templates/template.ts';
import type { Outgoing, ProviderType } from '../provider.ts';
import { readAnswer } from './answer.ts';
import { post } from './post.ts';

const settings = z.strictObject({
  url: z.url({ protocol: /^https?$/, error: 'must be an http:// or https:// URL' }),
  headers: z
    .record(
      z.string().regex(/^(?!(?:content-length|transfer-encoding|connection|upgrade|expect|keep-alive)$)[\w-]+$/i),
      z.string().regex(/^[ -~]*$/, 'must be one line of ASCII'),
    )
    .default({}),
});

export const http: ProviderType<z.output<typeof settings>> = {
  channels: outsideChannels,
  settings,
  maxBatchSize: 1000,
  defaultBatchSize: 100,
  canDeduplicate: true,
  confirms: true,
  secrets({ url, headers }) {
    const { pathname, searchParams, password } = new URL(url);
    const credentials = Object.values(headers).map((value) => value.replace(/^\w+ +/, ''));
    return [
      ...pathname.split('/').filter((part) => part.length >= 8),
      ...searchParams.values(),
      decode(password),
      ...credentials,
    ];
  },

  connect(spec, { url, headers: given }) {
    const { origin, pathname, search, username, password } = new URL(url);
    const timeout = toMilliseconds(spec.timeout);
    // A request written to a connection that the server is just closing ends in doubt, so idle ones go early.
    const pool = new Pool(origin, { connections: spec.concurrency, connect: { timeout }, keepAliveTimeout: 1000 });
    const headers: Record<string, string> = { 'content-type': 'application/json', 'user-agent': 'Fanfare' };
    if (username) headers.authorization = `Basic ${Buffer.from(decode(`${username}:${password}`)).toString('base64')}`;
    for (const [name, value] of Object.entries(given)) headers[name.toLowerCase()] = value;

    return {
      async send(messages) {
        const body = JSON.stringify({ messages: messages.map(toJson) });
        const answer = await post(pool, { path: pathname + search, headers, body }, timeout);
        return 'kind' in answer ? messages.map(() => answer) : readAnswer(answer, messages);
      },
      close: () => pool.destroy(),
    };
  },
};

function toJson({ id, to, from, replyTo, content, unsubscribeUrl }: Outgoing): object {
  return {
    id,
    to,
    text: join(content.text),
    from,
    replyTo,
    subject: subjectOf(content),
    html: content.html && join(content.html),
    unsubscribeUrl,
  };
}
