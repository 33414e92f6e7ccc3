import getPort from 'get-port';
import { useFanfare } from '../support/fanfare.ts';

export const issuer = `http://127.0.0.1:${await getPort()}`;

export const fanfare = useFanfare({
  // Of all loopback addresses, the operator allows one.
  FANFARE_ALLOWED_NETWORKS: '127.0.0.1/32',
  FANFARE_DIRECT_BACKLOG: '3000',
  FANFARE_OIDC_ISSUER: issuer,
  FANFARE_OIDC_CLIENT_ID: 'fanfare',
  FANFARE_OIDC_CLIENT_SECRET: 'hunter2',
});
