import getPort from 'get-port';
import { useFanfare } from '../support/fanfare.ts';
import { startRelay } from '../support/vendors.ts';

/** Takes the platform's own mail. */
export const noticeRelay = await startRelay();
export const issuer = `http://127.0.0.1:${await getPort()}`;

export const fanfare = useFanfare({
  // Of all loopback addresses, the operator allows one.
  FANFARE_ALLOWED_NETWORKS: '127.0.0.1/32',
  FANFARE_NOTICE_URL: noticeRelay.url,
  FANFARE_OIDC_ISSUER: issuer,
  FANFARE_OIDC_CLIENT_ID: 'fanfare',
  FANFARE_OIDC_CLIENT_SECRET: 'hunter2',
});
