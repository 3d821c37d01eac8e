// Runs queries on a connection from the user's pool, with timeouts that do not depend on the pool's settings.
import { raceWithTimeout } from "../../core/abort.ts";

interface PoolClient {
  query(text: string, values?: unknown[]): Promise<{ rows: unknown[] }>;
  release(destroy?: boolean): void;
  on(event: "error", listener: () => void): unknown;
  off(event: "error", listener: () => void): unknown;
}

/** The part of a `Pool` from the package `pg` that the store uses. */
export interface PostgresPool {
  connect(): Promise<PoolClient>;
  options?: { connectionTimeoutMillis?: number | undefined; query_timeout?: number | undefined };
}

/** `timeout` overrides the connection's, in milliseconds. */
export type Query = <Row>(text: string, values?: unknown[], timeout?: number) => Promise<Row[]>;

const CONNECT_TIMEOUT_MS = 10_000;

/** A pool with no `connectionTimeoutMillis` would wait for ever on a silent network, and never free that slot. */
function connectWithTimeout(pool: PostgresPool): Promise<PoolClient> {
  const { options = {} } = pool;
  const original = options.connectionTimeoutMillis;
  // The pool reads this synchronously, so the application's other connections are unaffected.
  options.connectionTimeoutMillis ||= Math.min(options.query_timeout || Infinity, CONNECT_TIMEOUT_MS);
  try {
    return pool.connect();
  } finally {
    options.connectionTimeoutMillis = original;
  }
}

/** If `operation` fails, the connection is closed, which rolls back whatever state it is in. */
export async function withConnection<Result>(
  pool: PostgresPool,
  queryTimeout: number,
  operation: (query: Query) => Promise<Result>,
): Promise<Result> {
  const client = await connectWithTimeout(pool);
  // A connection that is lost between queries would otherwise end the process. The next query reports it.
  const ignoreError = (): void => {};
  client.on("error", ignoreError);
  try {
    const result = await operation(
      async <Row>(text: string, values?: unknown[], timeout = queryTimeout) =>
        (await raceWithTimeout(client.query(text, values), timeout)).rows as Row[],
    );
    client.off("error", ignoreError);
    client.release();
    return result;
  } catch (error) {
    client.release(true);
    throw error;
  }
}
