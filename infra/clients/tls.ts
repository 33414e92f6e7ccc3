import { readFileSync } from 'node:fs';
import type { Settings } from '../settings.ts';

export interface Tls {
  ca?: Buffer;
  cert?: Buffer;
  key?: Buffer;
}

/** The files that the settings name for one server. Nothing where they name none. */
export function tlsFiles(settings: Settings, server: 'KAFKA' | 'REDIS' | 'TEMPORAL'): Tls | undefined {
  const paths = [settings[`${server}_TLS_CA`], settings[`${server}_TLS_CERT`], settings[`${server}_TLS_KEY`]];
  const [ca, cert, key] = paths.map((path) => (path ? readFileSync(path) : undefined));
  return ca || cert || key ? { ca, cert, key } : undefined;
}
