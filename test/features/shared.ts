import { useFanfare } from '../support/fanfare.ts';

// Of all loopback addresses, the operator allows one.
export const fanfare = useFanfare({ FANFARE_ALLOWED_NETWORKS: '127.0.0.1/32' });
