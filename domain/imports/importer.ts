import type { Db, Postgres } from '../../infra/clients/postgres.ts';
import type { imports } from '../../schema/db/people.ts';
import type { FileRow } from '../audiences/csv.ts';

export type ImportRow = typeof imports.$inferSelect;

/** What the file of rejected rows adds. An import passes over them, so that file can be mended and imported. */
export const REJECTION_COLUMNS = ['rejected_line', 'rejected_because'];

export interface Written {
  created: number;
  updated: number;
  /** For each row, why it was rejected, if it was. */
  causes: (string | undefined)[];
}

/** Reading and writing are two steps, so that the next rows are read while Postgres writes. */
export interface Importer<Read = unknown> {
  /** Beside those of addresses, the columns by which the header is known. */
  keyColumns: readonly string[];
  reader(
    job: ImportRow,
    columns: string[],
    aids: { db: Db; warn(warning: string): void },
  ): Promise<(row: FileRow) => Read>;
  write(tx: Db, job: ImportRow, rows: Read[], beside: Postgres): Promise<Written>;
}
