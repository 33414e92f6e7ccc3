import { fileURLToPath } from 'node:url';
import { type SQL, type SQLWrapper, sql } from 'drizzle-orm';
import { drizzle, type NodePgQueryResultHKT } from 'drizzle-orm/node-postgres';
import { migrate as applyMigrations } from 'drizzle-orm/node-postgres/migrator';
import type { PgDatabase } from 'drizzle-orm/pg-core';
import pg from 'pg';
import { to as copyTo } from 'pg-copy-streams';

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
  return { pool, db: dbOf(pool) };
}

export function dbOf(client: pg.Pool | pg.PoolClient): Db {
  return drizzle(client, { casing: 'snake_case' });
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

const COPY_ESCAPES: Record<string, string> = { b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' };

/**
 * Yields a query's rows of text in pages, from one snapshot, and no faster than they are taken.
 * Unlike a cursor, COPY can use several cores. It takes no parameters, so they are quoted into it.
 */
export async function* readAll(pool: pg.Pool, query: { sql: string; params: unknown[] }): AsyncGenerator<string[][]> {
  const literal = (value: unknown): string =>
    pg.escapeLiteral(
      Array.isArray(value) ? `{${value.map((one) => `"${String(one).replace(/["\\]/g, '\\$&')}"`)}}` : String(value),
    );
  const text = query.sql.replace(/\$(\d+)/g, (_, number) => literal(query.params[number - 1]));
  const unescaped = (cell: string): string => cell.replace(/\\(.)/g, (_, letter) => COPY_ESCAPES[letter] ?? letter);

  const client = await pool.connect();
  try {
    let rest = '';
    for await (const chunk of client.query(copyTo(`copy (${text}) to stdout (null '')`)).setEncoding('utf8')) {
      const lines = (rest + chunk).split('\n');
      rest = lines.pop() as string;
      yield lines.map((line) => (line.includes('\\') ? line.split('\t').map(unescaped) : line.split('\t')));
    }
  } finally {
    client.release(true);
  }
}
