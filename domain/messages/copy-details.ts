// Writes message details in COPY's binary format. As text, parsing a time and three ids on every
// row was a third of what Postgres spent on a message.
import { finished } from 'node:stream/promises';
import type { PoolClient } from 'pg';
import { from as copyFrom } from 'pg-copy-streams';
import type { OutcomeRecord, Settlement } from '../../schema/kafka/records.ts';
import { addressHash } from '../audiences/addresses.ts';

const COLUMNS = [
  ...['at', 'batch_id', 'tenant_id', 'task_id', 'version_id', 'number', 'provider'],
  ...['attempts', 'outcome', 'reason', 'detail', 'variant', 'node', 'in_experiment', 'cost'],
  ...['line', 'address_hash', 'address', 'provider_id'],
];
const COPY = `copy message_details (${COLUMNS.join(', ')}) from stdin (format binary)`;
const HEADER = Buffer.from('PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0', 'latin1');
const TRAILER = Buffer.of(0xff, 0xff);
const POSTGRES_EPOCH = Date.UTC(2000, 0, 1);

export async function copyDetails(client: PoolClient, records: OutcomeRecord[]): Promise<void> {
  const rows = records.flatMap((record) => {
    const shared = Buffer.concat([
      Buffer.of(0, COLUMNS.length),
      integer(8, (Date.parse(record.at) - POSTGRES_EPOCH) * 1000),
      integer(8, record.batchId),
      ...[record.tenantId, record.taskId, record.versionId].map((id) =>
        field(Buffer.from(id.replaceAll('-', ''), 'hex')),
      ),
      integer(4, record.number),
      text(record.provider),
    ]);
    return [...record.settlements, ...(record.retries ?? [])].map((settlement) => encodeRows(shared, settlement));
  });
  await finished(client.query(copyFrom(COPY)).end(Buffer.concat([HEADER, ...rows, TRAILER])));
}

function encodeRows(
  ofRecord: Buffer,
  {
    outcome,
    reason,
    detail,
    variant,
    node,
    inExperiment,
    cost,
    attempts,
    lines,
    addresses,
    providerIds,
  }: Settlement<string>,
): Buffer {
  const shared = Buffer.concat([
    ofRecord,
    integer(2, attempts),
    ...[outcome, reason, detail, variant, node].map(text),
    flag(inExperiment),
    cost === undefined ? text() : integer(8, cost),
  ]);
  let size = lines.length * (shared.length + 24);
  for (const value of [...addresses, ...(providerIds ?? [])]) size += 3 * value.length;

  const rows = Buffer.allocUnsafe(size);
  let at = 0;
  for (let index = 0; index < lines.length; index++) {
    const address = addresses[index] as string;
    rows.set(shared, at);
    at = rows.writeInt32BE(lines[index] as number, rows.writeInt32BE(4, at + shared.length));
    at = rows.writeInt32BE(addressHash(address), rows.writeInt32BE(4, at));
    at = writeText(rows, providerIds?.[index], writeText(rows, address, at));
  }
  return rows.subarray(0, at);
}

/** Returns the offset after it. */
function writeText(buffer: Buffer, value: string | undefined, at: number): number {
  if (value === undefined) return buffer.writeInt32BE(-1, at);
  // A vendor's answer may hold NUL, which Postgres refuses.
  const length = buffer.write(value.includes('\0') ? value.replaceAll('\0', '') : value, at + 4);
  return buffer.writeInt32BE(length, at) + length;
}

function text(value?: string): Buffer {
  const buffer = Buffer.allocUnsafe(4 + 3 * (value?.length ?? 0));
  return buffer.subarray(0, writeText(buffer, value, 0));
}

function flag(value?: boolean): Buffer {
  return value === undefined ? text() : field(Buffer.of(Number(value)));
}

function integer(width: 2 | 4 | 8, value: number): Buffer {
  const bytes = Buffer.allocUnsafe(8);
  bytes.writeBigInt64BE(BigInt(value));
  return field(bytes.subarray(8 - width));
}

function field(bytes: Buffer): Buffer {
  return Buffer.concat([Buffer.of(0, 0, 0, bytes.length), bytes]);
}
