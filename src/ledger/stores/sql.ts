// What the two SQL stores share: paging and pruning over rows that are numbered by `position`.
import { createInvalidArgumentError, quoteText } from "../../core/errors.ts";
import { type PruneSelector, parseReceiptSummary, type ReceiptPage, type ReceiptSummary } from "../store.ts";

export interface PositionedRow {
  position: number;
  receipt: string;
}

export interface PositionedTable {
  /** A position that covers every durable row, and up to which no row is still uncommitted. */
  readLastPosition(): Promise<number>;
  /** The first page of unpruned rows with `after` < position <= `through`, in that order. */
  readRows(after: number, through: number): Promise<PositionedRow[]>;
  /** Prunes those of the rows that are not their chain's newest, and resolves to their count. */
  pruneRows(rows: (ReceiptSummary & { position: number })[]): Promise<number>;
}

function parseCursor(cursor: string): number {
  if (/^-?\d+$/.test(cursor)) return Number(cursor);
  throw createInvalidArgumentError(`the cursor ${quoteText(cursor)} is not from this store`);
}

export async function* scanRows(
  table: PositionedTable,
  through: number,
  after = Number.MIN_SAFE_INTEGER,
): AsyncGenerator<PositionedRow[]> {
  for (let rows = await table.readRows(after, through); rows.length > 0; rows = await table.readRows(after, through)) {
    after = rows[rows.length - 1].position;
    yield rows;
  }
}

export async function* readTablePages(table: PositionedTable, cursor?: string): AsyncGenerator<ReceiptPage> {
  const after = cursor === undefined ? undefined : parseCursor(cursor);
  for await (const rows of scanRows(table, await table.readLastPosition(), after))
    yield { texts: rows.map(({ receipt }) => receipt), cursor: String(rows[rows.length - 1].position) };
}

export async function pruneTable(table: PositionedTable, cursor: string, select: PruneSelector): Promise<number> {
  let prunedCount = 0;
  for await (const rows of scanRows(table, parseCursor(cursor))) {
    const selected: Parameters<PositionedTable["pruneRows"]>[0] = [];
    const isStopped = rows.some(({ position, receipt }) => {
      const summary = parseReceiptSummary(receipt);
      const action = summary && select(summary);
      if (summary && action === "prune") selected.push({ ...summary, position });
      return action === "stop";
    });
    if (selected.length > 0) prunedCount += await table.pruneRows(selected);
    if (isStopped) break;
  }
  return prunedCount;
}
