import { expect, test } from 'vitest';
import { keyOfSizes, MAX_TENANT_BYTES } from '../../domain/tables/tables.ts';
import { fanfare } from './shared.ts';

test.concurrent("a tenant's tables share a quota, which shorter rows, removed rows and deleted tables give back", async () => {
  const [tenant, other] = [await fanfare.tenant(), await fanfare.tenant()];
  const { redis, pool } = fanfare.platform;
  const tables = ['a', 'b'].map((name) => ({ name, columns: ['text'] }));
  for (const one of [tenant, other]) await one.configure({ tables });
  const [{ id }] = (await pool.query('select id from tenants where name = $1', [tenant.name])).rows;
  await redis.hset(keyOfSizes(id), 'a third table', MAX_TENANT_BYTES - 1000);
  const put = (table, key, length, by = tenant) =>
    by.api('rows.put', { table, rows: { [key]: length ? { text: 'x'.repeat(length) } : null } });

  await put('a', 'one', 600);
  await expect(put('b', 'two', 600)).rejects.toThrow("a tenant's tables 2 GB together, so 1 of these rows");
  await expect(put('a', 'one', 1000)).rejects.toMatchObject({ code: 'too-large' });
  expect(await put('b', 'two', 2000, other)).toEqual({ rowsInTable: 1 });
  await put('a', 'one', 100);
  await put('b', 'two', 600);
  await put('b', 'two', 0);
  await put('a', 'three', 700);
  await tenant.api('tables.delete', { name: 'a' });
  await expect.poll(() => put('b', 'four', 900).catch(() => {})).toEqual({ rowsInTable: 1 });
});
