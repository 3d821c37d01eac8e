// A store in a Postgres table, for any number of processes and machines.
//
// Each append is one transaction under advisory locks. Whatever happens to a connection, the primary key makes a fork
// impossible, and the unique index a repeated id.
import { encodeUtf8 } from "../../core/bytes.ts";
import type { Digest } from "../../core/digest.ts";
import { createInvalidArgumentError, ReceiptHashError } from "../../core/errors.ts";
import { checkPropertyNames } from "../../core/options.ts";
import { hash } from "../../hash/hash.ts";
import { hasMethod } from "../../hash/sources.ts";
import {
  checkFormat,
  checkLimit,
  createJsonLinesStream,
  type Extend,
  type FindReceipts,
  type ReadableStore,
} from "../store.ts";
import { type PostgresPool, type Query, withConnection } from "./postgres-connection.ts";
import {
  createStatements,
  DESCRIBE_TABLE,
  decodeAgentKey,
  encodeAgentKey,
  escapeKey,
  type TableDescription,
} from "./postgres-schema.ts";
import { type PositionedTable, pruneTable, readTablePages } from "./sql.ts";

export interface PostgresStoreOptions {
  /** `name` or `schema.name`. By default `receipt_ledger`. */
  table?: string | undefined;
  /** How many milliseconds to wait for another writer. A stalled one is disconnected after half that. By default 30,000. */
  lockTimeout?: number | undefined;
}

/** Each statement returns only some of these columns. */
interface Row {
  agent: string;
  sequence: string;
  position: string;
  format: number;
  id: string;
  receipt: string;
  receipt_hash: Digest;
  archive_state: string;
}

type Statements = ReturnType<typeof createStatements>;

/** Agents share this many advisory locks, since the server limits the locks of one transaction. */
const AGENT_LOCK_COUNT = 32;
/** Guards the schema and the archive state. */
const TABLE_LOCK = -1;
/** A query may wait `lockTimeout` for a lock, and then run this long. */
const QUERY_TIMEOUT_MS = 30_000;
const MIGRATION_TIMEOUT_MS = 2 ** 30;
const MAX_APPEND_ATTEMPTS = 10;

const LOCK_NOT_AVAILABLE = "55P03";
const INSUFFICIENT_PRIVILEGE = "42501";
/** unique_violation and deadlock_detected: a writer that holds other agents' locks inserted the same id. */
const ID_RACE_CODES = ["23505", "40P01"];

const getErrorCode = (error: unknown): string => (error as { code?: string })?.code ?? "";

/** Returns an integer below 2^28 that is the same on every machine. */
function computeLockKey(text: string): number {
  return Number.parseInt(hash(encodeUtf8(text), "binary").slice(-7), 16);
}

export function postgresStore(pool: PostgresPool, options: PostgresStoreOptions = {}): ReadableStore {
  if (!hasMethod(pool, "connect") || hasMethod(pool, "escapeLiteral"))
    throw createInvalidArgumentError("postgresStore takes a Pool from the package pg, not a Client or a URL");
  checkPropertyNames(options, ["table", "lockTimeout"], "the options");
  const { table: name = "receipt_ledger", lockTimeout = 30_000 } = options;
  checkLimit(lockTimeout, "lockTimeout");
  const [, schemaName, tableName] = (typeof name === "string" && /^(?:(\w{1,63})\.)?(\w{1,63})$/.exec(name)) || [];
  if (!tableName)
    throw createInvalidArgumentError(
      'table must be "name" or "schema.name", each of up to 63 letters, digits and underscores',
    );
  // Without the schema, so that the qualified and the unqualified name take the same locks.
  const lockSpace = computeLockKey(tableName);
  let preparedStatements: Statements | undefined;

  const connect = <Result>(operation: (query: Query) => Promise<Result>): Promise<Result> =>
    withConnection(pool, lockTimeout + QUERY_TIMEOUT_MS, operation);

  async function selectRows(query: Query, text: string, values?: unknown[]): Promise<Row[]> {
    const rows = await query<Row>(text, values);
    for (const { format } of rows) checkFormat(Number(format), `the table ${name}`);
    return rows;
  }

  /** `locks` must be in ascending order, so that writers cannot deadlock on them. */
  function runTransaction<Result>(locks: number[], operation: (query: Query) => Promise<Result>): Promise<Result> {
    return connect(async (query) => {
      await query(`BEGIN ISOLATION LEVEL READ COMMITTED;
        SET LOCAL lock_timeout = ${lockTimeout};
        SET LOCAL idle_in_transaction_session_timeout = ${Math.ceil(lockTimeout / 2)};
        SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off';
        SELECT pg_advisory_xact_lock(${lockSpace}, key) FROM unnest(ARRAY[${locks}]::int[]) AS key`);
      const result = await operation(query);
      await query("COMMIT");
      return result;
    }).catch((cause) => {
      if (getErrorCode(cause) !== LOCK_NOT_AVAILABLE) throw cause;
      const reason = `another writer has held the table ${name} for over ${lockTimeout} ms (lockTimeout)`;
      throw new ReceiptHashError("ledger-busy", reason, {}, { cause });
    });
  }

  async function describeTable(query: Query): Promise<TableDescription & { sql: Statements }> {
    const [table] = await query<TableDescription>(DESCRIBE_TABLE, [`"${name.replace(".", '"."')}"`, tableName]);
    // SQL_ASCII stores bytes without converting them.
    if (table.encoding !== "UTF8" && table.encoding !== "SQL_ASCII")
      throw new ReceiptHashError("store-failed", `the database's encoding is ${table.encoding}; a ledger needs UTF8`);
    const schema = schemaName ? `"${schemaName}"` : (table.schema ?? table.default_schema ?? "public");
    return { ...table, sql: createStatements(`${schema}."${tableName}"`) };
  }

  async function createOrMigrateTable(query: Query): Promise<Statements> {
    const { schema, is_migrated, role_schema, sql } = await describeTable(query);
    if (!schema && !schemaName && role_schema) {
      const remedy = `set table to "${role_schema}.${name}" to share it, or to another "schema.name"`;
      const reason = `the table ${name} is in the schema ${role_schema}, which this role does not search: ${remedy}`;
      throw new ReceiptHashError("store-failed", reason);
    }
    if (!schema) await query(sql.createFormat1);
    if (is_migrated) return sql;
    await query(sql.migrate, undefined, MIGRATION_TIMEOUT_MS).catch((cause) => {
      const problem = getErrorCode(cause) === INSUFFICIENT_PRIVILEGE ? "this role does not own it" : cause.message;
      const reason = `cannot migrate the table ${name} from format 1: ${problem}. Run as its owner: ${sql.migrate}`;
      throw new ReceiptHashError("store-failed", reason, {}, { cause });
    });
    return sql;
  }

  async function prepareTable(): Promise<Statements> {
    if (preparedStatements) return preparedStatements;
    const { is_migrated, sql } = await connect(describeTable);
    preparedStatements = is_migrated ? sql : await runTransaction([TABLE_LOCK], createOrMigrateTable);
    return preparedStatements;
  }

  async function runStatement(statement: keyof Statements, values?: unknown[]): Promise<Row[]> {
    const sql = await prepareTable();
    return connect((query) => selectRows(query, sql[statement], values));
  }

  async function findReceipts(query: Query, sql: Statements, ids: string[]): ReturnType<FindReceipts> {
    const keys = ids.map(escapeKey);
    const rows = new Map((await selectRows(query, sql.selectByIds, [keys])).map((row) => [row.id, row]));
    return keys.map((key) => {
      const row = rows.get(key);
      return row && (row.receipt ?? { receiptHash: row.receipt_hash, agent: decodeAgentKey(row.agent) });
    });
  }

  async function append(agents: string[], extend: Extend, attempt = 1): Promise<void> {
    const sql = await prepareTable();
    const keys = new Map(agents.map((agent) => [agent, encodeAgentKey(agent)]));
    const locks = [...new Set(agents.map((agent) => computeLockKey(agent) % AGENT_LOCK_COUNT))].sort((a, b) => a - b);
    await runTransaction(locks, async (query) => {
      const rows = await selectRows(query, sql.selectNewest, [[...keys.values()]]);
      const newest = new Map(rows.map(({ agent, receipt }) => [agent, receipt]));
      const batch = await extend(
        agents.map((agent) => newest.get(keys.get(agent) as string)),
        (ids) => findReceipts(query, sql, ids),
      );
      if (batch.length === 0) return;
      await query(sql.insert, [
        batch.map(({ agent }) => keys.get(agent)),
        batch.map(({ sequence }) => sequence),
        batch.map(({ id }) => id && escapeKey(id)),
        batch.map(({ text }) => text).join("\n"),
      ]);
    }).catch((error) => {
      if (attempt === MAX_APPEND_ATTEMPTS || !ID_RACE_CODES.includes(getErrorCode(error))) throw error;
      return append(agents, extend, attempt + 1);
    });
  }

  async function* readPagesByChain(): AsyncGenerator<{ texts: string[] }> {
    const { schema, sql } = await connect(describeTable);
    if (!schema) throw new ReceiptHashError("store-failed", `the table ${name} does not exist`);
    for (let last: Row | undefined; ; ) {
      const after = [last?.agent ?? "", last?.sequence ?? 0];
      const rows = await connect((query) => selectRows(query, sql.selectPageByChain, after));
      last = rows.at(-1);
      if (!last) return;
      yield { texts: rows.map(({ receipt }) => receipt) };
    }
  }

  const table: PositionedTable = {
    // Positions are drawn under the agents' locks. With all of them held, no lower position can commit later.
    async readLastPosition() {
      const sql = await prepareTable();
      const allLocks = Array.from({ length: AGENT_LOCK_COUNT }, (_, index) => index);
      return Number((await runTransaction(allLocks, (query) => query<Row>(sql.selectLastPosition)))[0].position);
    },
    async readRows(after, through) {
      const rows = await runStatement("selectPageByPosition", [after, through]);
      return rows.map(({ position, receipt }) => ({ position: Number(position), receipt }));
    },
    async pruneRows(rows) {
      const values = [rows.map(({ position }) => position), rows.map(({ receiptHash }) => receiptHash)];
      return (await runStatement("prune", values)).length;
    },
  };

  return {
    append: (agents, extend) => append(agents, extend),
    async *newest() {
      for (let rows = await runStatement("selectNewestPage", [""]); rows.length > 0; ) {
        for (const { receipt } of rows) yield receipt;
        rows = await runStatement("selectNewestPage", [rows[rows.length - 1].agent]);
      }
    },
    async findReceipts(ids) {
      const sql = await prepareTable();
      return connect((query) => findReceipts(query, sql, ids));
    },
    readPages: (cursor) => readTablePages(table, cursor),
    getArchiveState: async () => (await runStatement("selectArchiveState"))[0]?.archive_state,
    async setArchiveState(state) {
      const sql = await prepareTable();
      await runTransaction([TABLE_LOCK], (query) => query(sql.insertArchiveState, [state]));
    },
    pruneReceipts: (cursor, select) => pruneTable(table, cursor, select),
    read: () => createJsonLinesStream(readPagesByChain()),
  };
}
