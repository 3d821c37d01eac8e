// A store in the SQLite of a Durable Object. The platform runs one instance of an object, so a mutex is its only lock.
import type { Digest } from "../../core/digest.ts";
import { createInvalidArgumentError } from "../../core/errors.ts";
import { Semaphore } from "../../core/semaphore.ts";
import { hasMethod } from "../../hash/sources.ts";
import {
  checkFormat,
  createJsonLinesStream,
  type FindReceipts,
  MAX_PAGE_RECEIPTS,
  parseReceiptSummary,
  type ReadableStore,
  STORE_FORMAT,
} from "../store.ts";
import { type PositionedTable, pruneTable, readTablePages, scanRows } from "./sql.ts";

/** The part of `ctx.storage` that the store uses. */
export interface DurableStorage {
  sql: { exec(query: string, ...bindings: unknown[]): Iterable<unknown> };
  transactionSync(work: () => void): unknown;
  sync(): Promise<void>;
}

interface Row {
  position: number;
  agent: string;
  format: number;
  receipt: string;
}

/** Pruning deletes a receipt's row, and fills in `agent` and `receipt_hash` beside its id. */
const CREATE_TABLES = `CREATE TABLE IF NOT EXISTS receipt_ledger (
  position INTEGER PRIMARY KEY, agent TEXT NOT NULL, sequence INTEGER NOT NULL, format INTEGER NOT NULL,
  receipt TEXT NOT NULL, UNIQUE (agent, sequence)
);
CREATE TABLE IF NOT EXISTS receipt_ledger_ids (
  id TEXT PRIMARY KEY, position INTEGER NOT NULL, agent TEXT, receipt_hash TEXT
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS receipt_ledger_state (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID`;
const INSERT_RECEIPTS = "INSERT INTO receipt_ledger (agent, sequence, receipt, format)";
/** Format 1 allowed repeated ids. The first receipt keeps the id. */
const INSERT_IDS = "INSERT OR IGNORE INTO receipt_ledger_ids (id, position)";
const SELECT_NEWEST = "SELECT * FROM receipt_ledger WHERE agent = ? ORDER BY sequence DESC LIMIT 1";
const SELECT_NEXT_NEWEST = `SELECT * FROM receipt_ledger
  WHERE agent = (SELECT min(agent) FROM receipt_ledger WHERE agent > ?) ORDER BY sequence DESC LIMIT 1`;
const SELECT_LAST = "SELECT position, format FROM receipt_ledger ORDER BY position DESC LIMIT 1";
const SELECT_PAGE = `SELECT * FROM receipt_ledger WHERE position > ? AND position <= ?
  ORDER BY position LIMIT ${MAX_PAGE_RECEIPTS}`;
const SELECT_BY_ID = `SELECT ids.agent, receipt_hash, receipt
  FROM receipt_ledger_ids AS ids LEFT JOIN receipt_ledger USING (position) WHERE id = ?`;
const DELETE_UNLESS_NEWEST = `DELETE FROM receipt_ledger WHERE position = ?1
  AND sequence < (SELECT max(sequence) FROM receipt_ledger WHERE agent = ?2) RETURNING position`;
const MARK_PRUNED = "UPDATE receipt_ledger_ids SET agent = ?, receipt_hash = ? WHERE id = ? AND position = ?";

const MAX_BINDINGS = 100;
/** A row may have 2 MB, and holds the agent's id twice. */
const MAX_RECEIPT_BYTES = 1_000_000;
/** Small, since an isolate has 128 MB. */
const MAX_PAGE_CHARACTERS = 1_000_000;

/** Shared by all the stores of one object. */
const mutexes = /* @__PURE__ */ new WeakMap<DurableStorage, Semaphore>();

function getReceiptText({ format, receipt }: Row): string {
  checkFormat(format, "the table receipt_ledger");
  return receipt;
}

export function durableObjectStore(storage: DurableStorage): ReadableStore {
  if (!hasMethod(storage?.sql, "exec"))
    throw createInvalidArgumentError(
      "durableObjectStore takes the ctx.storage of a Durable Object whose class is in new_sqlite_classes",
    );
  const mutex = mutexes.get(storage) ?? new Semaphore();
  mutexes.set(storage, mutex);
  storage.sql.exec(CREATE_TABLES);
  let isMigrated = false;

  const query = <Result = Row>(sql: string, ...bindings: unknown[]): Result[] =>
    [...storage.sql.exec(sql, ...bindings)] as Result[];
  const getState = (name: string): string | undefined =>
    query<{ value: string }>("SELECT value FROM receipt_ledger_state WHERE name = ?", name)[0]?.value;
  const setState = (name: string, value: string): unknown =>
    query("INSERT OR REPLACE INTO receipt_ledger_state VALUES (?, ?)", name, value);
  const getLastPosition = (): number => query(SELECT_LAST)[0]?.position ?? 0;

  function commit(write: () => void): Promise<void> {
    storage.transactionSync(write);
    return storage.sync();
  }

  /** `values` holds the rows one after another, each with as many values as `tuple` has parameters. */
  function insertRows(insert: string, tuple: string, values: unknown[]): void {
    const width = tuple.split("?").length - 1;
    while (values.length > 0) {
      const group = values.splice(0, MAX_BINDINGS - (MAX_BINDINGS % width));
      storage.sql.exec(`${insert} VALUES ${tuple}${`,${tuple}`.repeat(group.length / width - 1)}`, ...group);
    }
  }

  function readRows(after: number, through: number): Row[] {
    const rows: Row[] = [];
    let characterCount = 0;
    for (const row of storage.sql.exec(SELECT_PAGE, after, through) as Iterable<Row>) {
      rows.push(row);
      characterCount += getReceiptText(row).length;
      if (characterCount >= MAX_PAGE_CHARACTERS) break;
    }
    return rows;
  }

  /**
   * Indexes the ids of the rows that an earlier release appended, before an upgrade or during a rollback. Each page
   * commits, so a request that runs out of CPU time loses no progress.
   */
  async function migrate(): Promise<void> {
    const [last] = query(SELECT_LAST);
    const end = last?.format === 1 ? last.position : 0;
    for await (const rows of scanRows(table, end, Number(getState("indexed_position") ?? 0))) {
      const ids = rows.flatMap(({ receipt, position }) => [parseReceiptSummary(receipt)?.id ?? null, position]);
      await commit(() => {
        insertRows(INSERT_IDS, "(?, ?)", ids);
        setState("indexed_position", String(rows[rows.length - 1].position));
      });
    }
    isMigrated = true;
  }

  const runExclusive = <Result>(operation: () => Promise<Result>): Promise<Result> =>
    mutex.runExclusive(() => (isMigrated ? operation() : migrate().then(operation)));

  const findReceipts: FindReceipts = async (ids) =>
    ids.map((id) => {
      const [row] = query<{ receipt: string | null; agent: string; receipt_hash: Digest }>(SELECT_BY_ID, id);
      return row && (row.receipt ?? { receiptHash: row.receipt_hash, agent: row.agent });
    });

  const table: PositionedTable = {
    readLastPosition: () => mutex.runExclusive(getLastPosition),
    readRows: async (after, through) => readRows(after, through),
    pruneRows: (rows) =>
      runExclusive(async () => {
        let pruned = rows;
        await commit(() => {
          // Deleting comes first, since a full database accepts nothing else.
          pruned = rows.filter(({ position, agent }) => query(DELETE_UNLESS_NEWEST, position, agent).length > 0);
          for (const { agent, receiptHash, id, position } of pruned)
            query(MARK_PRUNED, agent, receiptHash, id, position);
        });
        return pruned.length;
      }),
  };

  return {
    largestReceipt: MAX_RECEIPT_BYTES,
    append: (agents, extend) =>
      runExclusive(async () => {
        const newest = agents.map((agent) => query(SELECT_NEWEST, agent).map(getReceiptText)[0]);
        const batch = await extend(newest, findReceipts);
        if (batch.length === 0) return;
        // SQLite gives each new row the highest position plus one.
        const start = getLastPosition() + 1;
        await commit(() => {
          insertRows(
            INSERT_RECEIPTS,
            `(?, ?, ?, ${STORE_FORMAT})`,
            batch.flatMap(({ agent, sequence, text }) => [agent, sequence, text]),
          );
          insertRows(
            INSERT_IDS,
            "(?, ?)",
            batch.flatMap(({ id = null }, index) => [id, start + index]),
          );
        });
      }),
    async *newest() {
      for (let [row] = query(SELECT_NEXT_NEWEST, ""); row; [row] = query(SELECT_NEXT_NEWEST, row.agent))
        yield getReceiptText(row);
    },
    findReceipts: (ids) => runExclusive(() => findReceipts(ids)),
    readPages: (cursor) => readTablePages(table, cursor),
    getArchiveState: async () => getState("archive"),
    setArchiveState: (state) => commit(() => setState("archive", state)),
    pruneReceipts: (cursor, select) => pruneTable(table, cursor, select),
    read: () => createJsonLinesStream(readTablePages(table)),
  };
}
