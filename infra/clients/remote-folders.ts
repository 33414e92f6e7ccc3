// A folder on a vendor's SFTP or FTP server.
import { createHash } from 'node:crypto';
import { posix } from 'node:path';
import { PassThrough } from 'node:stream';
import { promisify } from 'node:util';

const SILENCE_MS = 60_000;

interface Access {
  url: string;
  password?: string;
  privateKey?: string;
  hostKey?: string;
  ca?: string;
}

export interface RemoteFolder {
  /** Its plain files. A file's stamp changes when it does. */
  list(): Promise<{ name: string; stamp: string }[]>;
  read(name: string): AsyncIterable<Uint8Array>;
  close(): void;
}

export function openFolder({ url, ...access }: Access): Promise<RemoteFolder> {
  const { protocol, hostname, port, username, password, pathname } = new URL(url);
  const place = {
    ...access,
    host: hostname.replace(/^\[|\]$/g, ''),
    port: Number(port) || undefined,
    user: decodeURIComponent(username) || undefined,
    password: access.password ?? (decodeURIComponent(password) || undefined),
    path: decodeURIComponent(pathname) || '.',
  };
  return protocol === 'sftp:' ? openSftp(place) : openFtp(place, protocol === 'ftps:');
}

type Place = Omit<Access, 'url'> & { host: string; port?: number; user?: string; path: string };

async function openSftp({ host, port, user, password, privateKey, hostKey, path }: Place): Promise<RemoteFolder> {
  const client = new (await import('ssh2')).default.Client();
  const broken = Promise.withResolvers<never>();
  broken.promise.catch(() => {});
  client.on('error', broken.reject).on('close', () => broken.reject(new Error('the connection was closed')));
  const unlessBroken = <Result>(work: Promise<Result>): Promise<Result> => Promise.race([broken.promise, work]);

  function hostVerifier(key: Buffer): boolean {
    const shown = `SHA256:${createHash('sha256').update(key).digest('base64').replace(/=+$/, '')}`;
    if (shown !== hostKey) broken.reject(new Error(`its host key is ${shown}, and not the hostKey that is set`));
    return shown === hostKey;
  }
  try {
    const ready = new Promise<void>((resolve) => client.once('ready', resolve));
    client.connect({
      host,
      port,
      username: user,
      password,
      privateKey,
      hostVerifier,
      keepaliveInterval: SILENCE_MS / 4,
    });
    await unlessBroken(ready);
    const sftp = await unlessBroken(promisify(client.sftp).call(client));
    return {
      list: async () =>
        (await unlessBroken(promisify(sftp.readdir).call(sftp, path)))
          .filter(({ attrs }) => attrs.isFile())
          .map(({ filename, attrs }) => ({ name: filename, stamp: `${attrs.size} ${attrs.mtime}` })),
      read(name) {
        const stream = sftp.createReadStream(posix.join(path, name));
        const through = stream.on('error', (error: Error) => through.destroy(error)).pipe(new PassThrough());
        broken.promise.catch((error) => through.readableEnded || through.on('error', () => {}).destroy(error));
        return through;
      },
      close: () => void client.destroy(),
    };
  } catch (error) {
    client.destroy();
    throw error;
  }
}

async function openFtp({ host, port, user, password, ca, path }: Place, secure: boolean): Promise<RemoteFolder> {
  const client = new (await import('basic-ftp')).Client(SILENCE_MS);
  try {
    await client.access({ host, port, user, password, secure, secureOptions: { ca, host } });
    await client.cd(path);
  } catch (error) {
    client.close();
    throw error;
  }
  return {
    list: async () =>
      (await client.list())
        .filter(({ isFile }) => isFile)
        .map(({ name, size, rawModifiedAt }) => ({ name, stamp: `${size} ${rawModifiedAt}` })),
    async *read(name) {
      const through = new PassThrough();
      const downloading = client.downloadTo(through, name);
      downloading.catch((error) => through.destroy(error));
      yield* through;
      // Only the server's last word says that the file was whole.
      await downloading;
    },
    close: () => client.close(),
  };
}
