// The contract between a ledger and its store. docs/ledger.md explains how to write a store.
import { encodeUtf8 } from "../core/bytes.ts";
import type { Digest } from "../core/digest.ts";
import { createInvalidArgumentError, ReceiptHashError } from "../core/errors.ts";
import { hasMethod } from "../hash/sources.ts";

export interface StoredReceipt {
  /** The agent's id. Each agent has a chain of its own. */
  agent: string;
  sequence: number;
  /** The id to index. Undefined for a restored receipt whose id an earlier one has. */
  id?: string | undefined;
  /** The receipt as one line of JSON, with no line break. */
  text: string;
}

/** What pruning keeps of a receipt. Both members are absent if its segment was moved out of a directory by hand. */
export interface PrunedReceipt {
  receiptHash?: Digest | undefined;
  agent?: string | undefined;
}

/** A receipt's text, or what pruning kept of it. */
export type StoredEntry = string | PrunedReceipt;

/** Resolves to the entry of each id, in order, with undefined for an id that is unused. */
export type FindReceipts = (ids: string[]) => Promise<(StoredEntry | undefined)[]>;

/**
 * Maps the text of each agent's newest receipt to the receipts to store, possibly none. A store that indexes ids
 * passes `findReceipts`, which reads within the same transaction.
 */
export type Extend = (newest: (string | undefined)[], findReceipts?: FindReceipts) => Promise<StoredReceipt[]>;

export interface ReceiptPage {
  /** At least one receipt; at most 1,000, and at most about 4 MB beyond the first. */
  texts: string[];
  /** An opaque position after the last of `texts`. It stays valid across processes and pruning. */
  cursor: string;
}

/** The members of a stored receipt that stores index and pruning reads. */
export interface ReceiptSummary {
  id: string;
  agent: string;
  sequence: number;
  timestamp: string;
  previousHash: Digest | null;
  receiptHash: Digest;
}

/** Called for receipts in stored order. "stop" keeps this receipt and all later ones. */
export type PruneSelector = (receipt: ReceiptSummary) => "prune" | "keep" | "stop";

export interface LedgerStore {
  /**
   * Calls `extend` with these agents' newest receipts, in the same order, and stores what it returns, in order.
   * No other writer may append to those chains in between. It resolves only when the receipts are durable.
   */
  append(agents: string[], extend: Extend): Promise<void>;
  /** The text of every agent's newest receipt. */
  newest(): AsyncIterable<string>;
  /** In bytes, for a store that cannot hold every receipt that an audit can read. */
  readonly largestReceipt?: number;
  /** Needed for idempotent appends, `getReceipt`, a content bucket and erasure. */
  findReceipts?: FindReceipts;
  /**
   * Yields the unpruned receipts after `cursor`, or from the start, each after its predecessor. It covers every receipt
   * that is durable when iteration begins, and then ends. A cursor older than one given to `pruneReceipts` may repeat
   * receipts.
   */
  readPages?(cursor?: string): AsyncIterable<ReceiptPage>;
  /** The string last given to `setArchiveState`. */
  getArchiveState?(): Promise<string | undefined>;
  /** Durable when it resolves. The last write wins. */
  setArchiveState?(state: string): Promise<void>;
  /**
   * Replaces the selected receipts up to `cursor` with a `PrunedReceipt` each, and resolves to their count. The newest
   * receipt of each chain is always kept.
   */
  pruneReceipts?(cursor: string, select: PruneSelector): Promise<number>;
}

type OptionalMethod = Exclude<keyof LedgerStore, "append" | "newest" | "largestReceipt">;

export type StoreWith<Method extends OptionalMethod> = LedgerStore & Required<Pick<LedgerStore, Method>>;

/** Throws `invalid-argument`, naming the first of `methods` that `store` lacks and the `operation` that needs it. */
export function assertStoreMethods<Method extends OptionalMethod>(
  store: LedgerStore,
  methods: Method[],
  operation: string,
): asserts store is StoreWith<Method> {
  const missing = ["append", "newest", ...methods].find((method) => !hasMethod(store, method));
  if (missing) throw createInvalidArgumentError(`${operation} needs a store with the method ${missing}`);
}

/** Returns undefined unless `text` is JSON with a string `id` and `agent.id`. Nothing is verified. */
export function parseReceiptSummary(text: string): ReceiptSummary | undefined {
  try {
    const { id, agent, sequence, timestamp, previous_hash, receipt_hash } = JSON.parse(text.trim());
    if (typeof id !== "string" || typeof agent.id !== "string") return undefined;
    return { id, agent: agent.id, sequence, timestamp, previousHash: previous_hash, receiptHash: receipt_hash };
  } catch {
    return undefined;
  }
}

export function summarizeEntry(entry: StoredEntry | undefined): PrunedReceipt | undefined {
  return typeof entry === "string" ? parseReceiptSummary(entry) : entry;
}

/** The stores of this package have every method. */
export interface ReadableStore extends StoreWith<OptionalMethod> {
  /** Every unpruned receipt as JSON Lines, with each chain in order. */
  read(): ReadableStream<Uint8Array>;
}

/** The version of the directory layout and of both tables. Format 1 is migrated on first use. */
export const STORE_FORMAT = 2;

/** The limits of a `ReceiptPage`. */
export const MAX_PAGE_RECEIPTS = 1000;
export const MAX_PAGE_BYTES = 4_000_000;

export function checkFormat(format: unknown, location: string): void {
  if (format === 1 || format === STORE_FORMAT) return;
  throw createDamagedError(
    `${location} has format ${format}, and this release supports up to ${STORE_FORMAT}; upgrade receipt-hash`,
  );
}

export function createDamagedError(reason: string): ReceiptHashError {
  return new ReceiptHashError("ledger-damaged", reason);
}

/** Wraps an error of the disk or the database in `store-failed`, with the original as its `cause`. */
export function wrapStoreError(error: unknown): ReceiptHashError {
  if (error instanceof ReceiptHashError) return error;
  // A connection that fails on every address gives an AggregateError with a code and no message.
  const { message, code } = (error ?? {}) as { message?: string; code?: string };
  const reason = `the ledger's store failed: ${message || code || String(error)}`;
  return new ReceiptHashError("store-failed", reason, {}, { cause: error });
}

/** The upper bound keeps a timeout within the 32 bits of a host's timer. */
export function checkLimit(value: number, name: string): number {
  if (Number.isInteger(value) && value >= 1 && value < 2 ** 30) return value;
  throw createInvalidArgumentError(`${name} must be an integer from 1 to ${2 ** 30 - 1}`);
}

export function encodeJsonLines(texts: string[]): Uint8Array {
  return encodeUtf8(`${texts.join("\n")}\n`);
}

/** A page is fetched only when the reader asks for it. */
export function createJsonLinesStream(pages: AsyncGenerator<{ texts: string[] }>): ReadableStream<Uint8Array> {
  const source: UnderlyingDefaultSource<Uint8Array> = {
    async pull(controller) {
      const { done, value } = await pages.next().catch((error) => Promise.reject(wrapStoreError(error)));
      if (done) controller.close();
      else controller.enqueue(encodeJsonLines(value.texts));
    },
    async cancel() {
      await pages.return(undefined);
    },
  };
  return new ReadableStream(source, { highWaterMark: 0 });
}
