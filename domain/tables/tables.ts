// A table is one hash in Redis. Each row starts with its time, so that an older one never replaces it.

import type { Redis } from 'ioredis';
import { inChunks } from '../../infra/chunks.ts';
import { script } from '../../infra/clients/redis.ts';
import type { CheckedInput, Output } from '../../schema/operations/index.ts';
import { Refusal } from '../../schema/operations/refusal.ts';
import type { Call } from '../access/call.ts';
import { definitionNamed } from '../configuration/definitions.ts';

const MAX_ROWS = 5_000_000;
/** All tenants share Redis's memory, and nothing is sent once it is full. */
export const MAX_TENANT_BYTES = 2e9;
export const FULL = `A table can have ${MAX_ROWS} rows, and a tenant's tables ${MAX_TENANT_BYTES / 1e9} GB together`;
export const MAX_ROW_LENGTH = 4096;
const TIME_DIGITS = 13;
const AT_ONCE = 1000;

export type Row = Record<string, unknown>;
export interface Writing {
  key: string;
  at: number;
  /** As JSON. Without it the row is removed. */
  values?: string;
}

const write = script<number[]>(`
  local room, sizes, refused = ${MAX_ROWS} - redis.call('hlen', KEYS[1]), ARGV[1], {}
  local free = ${MAX_TENANT_BYTES}
  for _, size in ipairs(redis.call('hvals', sizes)) do free = free - size end
  local added = 0
  for at = 2, #ARGV, 2 do
    local key, row = ARGV[at], ARGV[at + 1]
    local old = redis.call('hget', KEYS[1], key)
    local more = (#row > ${TIME_DIGITS} and #key + #row or 0) - (old and #key + #old or 0)
    if old and string.sub(old, 1, ${TIME_DIGITS}) > string.sub(row, 1, ${TIME_DIGITS}) then
    elseif #row == ${TIME_DIGITS} then room, added = room + redis.call('hdel', KEYS[1], key), added + more
    elseif (old or room > 0) and (more <= 0 or added + more <= free) then
      room, added = room - redis.call('hset', KEYS[1], key, row), added + more
    else refused[#refused + 1] = at / 2 - 1 end
  end
  if added ~= 0 then redis.call('hincrby', sizes, KEYS[1], added) end
  return refused`);

const keyOfTable = (definitionId: string): string => `table:${definitionId}`;
/** The bytes of each of a tenant's tables. */
export const keyOfSizes = (tenantId: string): string => `table-sizes:${tenantId}`;

export async function readRows(redis: Redis, tableId: string, keys: string[]): Promise<(Row | undefined)[]> {
  const found = await Promise.all(inChunks(keys, AT_ONCE).map((some) => redis.hmget(keyOfTable(tableId), ...some)));
  return found.flat().map((row) => (row ? JSON.parse(row.slice(TIME_DIGITS)) : undefined));
}

/** Returns those that found the table full. */
export async function writeRows<Given extends Writing>(
  redis: Redis,
  tenantId: string,
  tableId: string,
  rows: Given[],
): Promise<Given[]> {
  const refused = inChunks(rows, AT_ONCE).map(async (some) => {
    const cells = some.flatMap(({ key, at, values = '' }) => [key, String(at).padStart(TIME_DIGITS, '0') + values]);
    return (await write(redis, keyOfTable(tableId), keyOfSizes(tenantId), ...cells)).map((at) => some[at] as Given);
  });
  return (await Promise.all(refused)).flat();
}

export async function removeRows(redis: Redis, tenantId: string, tableId: string, keys: string[]): Promise<void> {
  const at = 10 ** TIME_DIGITS - 1;
  await writeRows(
    redis,
    tenantId,
    tableId,
    keys.map((key) => ({ key, at })),
  );
}

export function dropTable(redis: Redis, tenantId: string, tableId: string): Promise<unknown> {
  return redis.multi().unlink(keyOfTable(tableId)).hdel(keyOfSizes(tenantId), keyOfTable(tableId)).exec();
}

export async function putRows(
  call: Call,
  { table, rows, asOf }: CheckedInput<'rows.put'>,
): Promise<Output<'rows.put'>> {
  const { definitionId, spec } = await definitionNamed(call.db, call.member.tenantId, 'tables', table);
  const at = Math.max(0, Math.min(Date.now(), asOf ? Date.parse(asOf) : Date.now()));
  const writings = Object.entries(rows).map(([key, row]) => {
    const odd = Object.keys(row ?? {}).find((column) => !spec.columns.includes(column));
    if (odd)
      throw new Refusal('invalid', `rows.${key}: the table has no column ${odd}. It has: ${spec.columns.join(', ')}.`);
    const values = row ? JSON.stringify(row) : undefined;
    if (values && values.length > MAX_ROW_LENGTH)
      throw new Refusal('too-large', `rows.${key}: a row can have ${MAX_ROW_LENGTH} characters.`);
    return { key, at, values };
  });
  const { length } = await writeRows(call.redis, call.member.tenantId, definitionId, writings);
  if (length > 0) throw new Refusal('too-large', `${FULL}, so ${length} of these rows were left out.`);
  return { rowsInTable: await call.redis.hlen(keyOfTable(definitionId)) };
}

export async function showRow(call: Call, { table, key }: CheckedInput<'rows.get'>): Promise<Output<'rows.get'>> {
  const { definitionId } = await definitionNamed(call.db, call.member.tenantId, 'tables', table);
  const [values] = await readRows(call.redis, definitionId, [key]);
  if (!values) throw new Refusal('not-found', `The table ${table} has no row ${key}.`);
  return { values };
}
