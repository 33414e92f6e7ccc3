// Requests to URLs that tenants supply. The address is checked as each connection is made, so
// neither a redirect nor a name that resolves differently the second time gets round the check.
import { type LookupAddress, lookup } from 'node:dns';
import { isIP, type LookupFunction } from 'node:net';
import ipaddr from 'ipaddr.js';
import type { Agent, Dispatcher } from 'undici';
import { Refusal } from '../../schema/operations/refusal.ts';

const MAX_REDIRECTS = 5;
const SILENCE_MS = 60_000;

export type Answer = Dispatcher.ResponseData;

export interface Outside {
  /** Follows redirects. */
  get(url: string, timeoutMs: number): Promise<Answer>;
  /** Follows none: the body is meant for this URL alone. */
  post(url: string, request: { headers: Record<string, string>; body: string; timeoutMs: number }): Promise<Answer>;
  close(): Promise<void>;
}

export function isReachable(address: string, allowedNetworks: string[]): boolean {
  const ip = ipaddr.process(address);
  const allows = ([network, bits]: ReturnType<typeof ipaddr.parseCIDR>): boolean =>
    network.kind() === ip.kind() && ip.match(network, bits);
  // Outside 2000::/3, IPv6 has old ways to wrap an IPv4 address that the library calls unicast.
  const isPublic = ip.range() === 'unicast' && (ip.kind() === 'ipv4' || allows(ipaddr.parseCIDR('2000::/3')));
  return isPublic || allowedNetworks.map((network) => ipaddr.parseCIDR(network)).some(allows);
}

export function connectOutside(allowedNetworks: string[], resolve: LookupFunction = lookup as LookupFunction): Outside {
  const barred = (host: string): Refusal =>
    new Refusal(
      'forbidden',
      `${host} is a private address; the platform operator can allow it in FANFARE_ALLOWED_NETWORKS`,
    );

  const checkedLookup: LookupFunction = (host, options, done) =>
    resolve(host, { ...options, all: true }, (error, found) => {
      if (error) return done(error, []);
      const reachable = (found as LookupAddress[]).filter(({ address }) => isReachable(address, allowedNetworks));
      done(reachable.length > 0 ? null : barred(host), reachable);
    });

  let agent: Promise<Agent> | undefined;
  async function request(url: URL, options: Omit<Dispatcher.RequestOptions, 'path'>): Promise<Answer> {
    if (!/^https?:$/.test(url.protocol)) throw new Refusal('invalid', `${url.protocol} URLs are not fetched`);
    // An address that is written out is never looked up.
    const host = url.hostname.replace(/^\[|\]$/g, '');
    if (isIP(host) && !isReachable(host, allowedNetworks)) throw barred(host);
    agent ??= import('undici').then(
      ({ Agent }) =>
        new Agent({
          connect: { lookup: checkedLookup, autoSelectFamily: true },
          headersTimeout: SILENCE_MS,
          bodyTimeout: SILENCE_MS,
        }),
    );
    const login = url.username && Buffer.from(decodeURIComponent(`${url.username}:${url.password}`)).toString('base64');
    const headers = { ...options.headers, 'user-agent': 'Fanfare', ...(login && { authorization: `Basic ${login}` }) };
    return (await agent).request({ ...options, headers, origin: url.origin, path: url.pathname + url.search });
  }

  return {
    async get(first, timeoutMs) {
      const signal = AbortSignal.timeout(Math.min(timeoutMs, 2 ** 31 - 1));
      let url = new URL(first);
      for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
        const answer = await request(url, { method: 'GET', signal });
        const { location } = answer.headers;
        if (answer.statusCode < 300 || answer.statusCode >= 400 || !location) return answer;
        await answer.body.dump();
        url = new URL(String(location), url);
      }
      throw new Refusal('invalid', `it redirects more than ${MAX_REDIRECTS} times`);
    },
    post: (url, { timeoutMs, ...options }) =>
      request(new URL(url), { ...options, method: 'POST', signal: AbortSignal.timeout(timeoutMs) }),
    close: async () => (await agent)?.destroy(),
  };
}
