import { fileURLToPath } from 'node:url';
import { type SQL, type SQLWrapper, sql } from 'drizzle-orm';
import { drizzle, type NodePgQueryResultHKT } from 'drizzle-orm/node-postgres';
import { migrate as applyMigrations } from 'drizzle-orm/node-postgres/migrator';
import type { PgDatabase } from 'drizzle-orm/pg-core';
import pg from 'pg';

/** The database, or a transaction in it. */
export type Db = PgDatabase<NodePgQueryResultHKT>;

export interface Postgres {
  db: Db;
  /** For COPY, and for the ledger's prepared statements. */
  pool: pg.Pool;
}

export function connectPostgres(url: string, options: pg.PoolConfig = {}): Postgres {
  const pool = new pg.Pool({
    connectionString: url,
    application_name: 'fanfare',
    connectionTimeoutMillis: 10_000,
    keepAlive: true,
    // A frozen process must not keep its locks.
    idle_in_transaction_session_timeout: 10_000,
    ...options,
  });
  // A broken connection also fails the query that uses it, and is reported there.
  pool.on('error', () => {});
  pool.on('connect', (client) => client.on('error', () => {}));
  return { pool, db: drizzle(pool, { casing: 'snake_case' }) };
}

export async function migrate(url: string): Promise<void> {
  const { db, pool } = connectPostgres(url, { max: 1 });
  try {
    await db.execute(sql`select pg_advisory_lock(hashtextextended('migrate', 0))`);
    await applyMigrations(db, { migrationsFolder: fileURLToPath(new URL('../../schema/migrations', import.meta.url)) });
  } finally {
    await pool.end();
  }
}

/** Holds a lock by name until the transaction ends. */
export async function lock(tx: Db, name: string): Promise<void> {
  await tx.execute(sql`select pg_advisory_xact_lock(hashtextextended(${name}, 0))`);
}

/** The row of a query that always has one. */
export async function one<Row>(query: PromiseLike<Row[]>): Promise<Row> {
  const [row] = await query;
  if (row === undefined) throw new Error('A row that must exist is missing from the database.');
  return row;
}

/** With one parameter, however many values there are. */
export function anyOf(column: SQLWrapper, values: unknown[]): SQL {
  return sql`${column} = any(${sql.param(values)})`;
}

export function interval(milliseconds: number): string {
  return `${milliseconds} milliseconds`;
}

/** A transaction on a bare connection, for what drizzle can't do. */
export async function inTransaction<Result>(
  pool: pg.Pool,
  act: (client: pg.PoolClient) => Promise<Result>,
): Promise<Result> {
  const client = await pool.connect();
  try {
    await client.query('begin');
    const result = await act(client);
    await client.query('commit');
    client.release();
    return result;
  } catch (error) {
    // Closing the connection rolls back, in whatever state a COPY left it.
    client.release(true);
    throw error;
  }
}

/** Yields a query's rows in pages, from one snapshot. The next page is fetched while one is used. */
export async function* readCursor<Row extends unknown[]>(
  pool: pg.Pool,
  query: { sql: string; params: unknown[] },
): AsyncGenerator<Row[]> {
  const client = await pool.connect();
  const fetchPage = (): Promise<Row[]> => {
    const page = client.query<Row>({ text: 'fetch 2000 from pages', rowMode: 'array' }).then(({ rows }) => rows);
    page.catch(() => {});
    return page;
  };
  try {
    await client.query('begin read only');
    await client.query(`declare pages no scroll cursor for ${query.sql}`, query.params);
    for (let next = fetchPage(); ; ) {
      const rows = await next;
      if (rows.length === 0) return;
      next = fetchPage();
      yield rows;
    }
  } finally {
    client.release(true);
  }
}
