// A store in a directory of JSON Lines. It holds the lock, and any open file, only during a transaction.
import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { setImmediate } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { LF } from "../../core/characters.ts";
import { createInvalidArgumentError, ReceiptHashError } from "../../core/errors.ts";
import { checkPropertyNames } from "../../core/options.ts";
import { Semaphore } from "../../core/semaphore.ts";
import {
  checkLimit,
  createJsonLinesStream,
  type Extend,
  type FindReceipts,
  type PruneSelector,
  parseReceiptSummary,
  type ReadableStore,
  type ReceiptPage,
  type StoredReceipt,
} from "../../ledger/store.ts";
import { createDurableDirectory } from "../durable.ts";
import { getErrorCause } from "../files.ts";
import { DirectoryLock } from "./directory-lock.ts";
import { readPage, resolveCursor } from "./pages.ts";
import { pruneSegment } from "./pruning.ts";
import { rebuildIds, refreshIndex } from "./recovery.ts";
import type { SegmentIndex } from "./segment-index.ts";
import {
  AdaptiveSync,
  appendDurably,
  getFileSize,
  getSegmentPath,
  listSegments,
  type Position,
  replaceFile,
} from "./segments.ts";

export interface FolderStoreOptions {
  /** A new segment starts once the last has this many bytes. By default 64 MiB. */
  segmentBytes?: number | undefined;
  /** How many milliseconds to wait for another process's transaction. By default 15,000. */
  lockTimeout?: number | undefined;
}

const MAX_CACHED_CHARACTERS = 16 * 1024 * 1024;
const HEADS_PER_TRANSACTION = 100;

/** Returns the batch as JSON Lines, and the byte length of each line. */
function encodeBatch(batch: StoredReceipt[]): [Buffer, number[]] {
  const lengths = batch.map(({ text }) => Buffer.byteLength(text) + 1);
  const bytes = Buffer.allocUnsafe(lengths.reduce((sum, length) => sum + length));
  let offset = 0;
  for (const { text } of batch) {
    offset += bytes.write(text, offset);
    bytes[offset++] = LF;
  }
  return [bytes, lengths];
}

class DirectoryStore implements ReadableStore {
  private readonly directory: string;
  private readonly segmentBytes: number;
  private readonly lockTimeout: number;
  private readonly mutex = new Semaphore();
  private readonly sync = new AdaptiveSync();
  private isCreated = false;
  private index: SegmentIndex | undefined;
  /** The last receipt that this store wrote for each agent. It is still the newest if its `position` object is. */
  private readonly headCache = new Map<string, { position: Position | undefined; text: string }>();
  private cachedCharacterCount = 0;

  constructor(directory: string, { segmentBytes = 64 * 1024 * 1024, lockTimeout = 15_000 }: FolderStoreOptions) {
    this.directory = directory;
    this.segmentBytes = checkLimit(segmentBytes, "segmentBytes");
    this.lockTimeout = checkLimit(lockTimeout, "lockTimeout");
  }

  append(agents: string[], extend: Extend): Promise<void> {
    return this.runTransaction(async (index, lock) => {
      const newest = agents.map((agent) => this.getHeadText(index, agent));
      const batch = await extend(newest, (ids) => this.findInIndex(index, lock, ids));
      if (batch.length > 0) await this.writeBatch(index, lock, batch);
    });
  }

  /** The most recently written come first. */
  async *newest(): AsyncGenerator<string> {
    const heads = await this.runTransaction((index) => [...index.heads]);
    heads.sort(([, a], [, b]) => b[0] - a[0] || b[1] - a[1]);
    for (let start = 0; start < heads.length; start += HEADS_PER_TRANSACTION) {
      const page = heads.slice(start, start + HEADS_PER_TRANSACTION);
      yield* await this.runTransaction((index) => page.flatMap(([agent]) => this.getHeadText(index, agent) ?? []));
    }
  }

  findReceipts(ids: string[]): ReturnType<FindReceipts> {
    return this.runTransaction((index, lock) => this.findInIndex(index, lock, ids));
  }

  async *readPages(cursor?: string): AsyncGenerator<ReceiptPage> {
    const end = await this.runTransaction(({ segment, size }): Position => [segment, size]);
    for (;;) {
      const page = await this.runTransaction((index) => readPage(index, cursor, end));
      if (!page) return;
      cursor = page.cursor;
      yield page;
    }
  }

  getArchiveState(): Promise<string | undefined> {
    const path = join(this.directory, "ARCHIVED");
    return this.runTransaction(() => (getFileSize(path) === undefined ? undefined : readFileSync(path, "utf8")));
  }

  setArchiveState(state: string): Promise<void> {
    return this.runTransaction(() => replaceFile(this.directory, "ARCHIVED", state));
  }

  /** One transaction for each segment, so that appends continue in between. */
  async pruneReceipts(cursor: string, select: PruneSelector): Promise<number> {
    let totalCount = 0;
    for (const segment of await this.runTransaction(() => listSegments(this.directory))) {
      const result = await this.runTransaction(async (index, lock) => {
        // The cursor's own line is kept, so that the cursor stays valid.
        const end = resolveCursor(index, cursor);
        if (!end || segment > end[0]) return undefined;
        const result = await pruneSegment(index, segment, segment === end[0] ? end[1] : Infinity, select);
        lock.writeCommitPosition([index.segment, index.size], { flush: result.prunedCount > 0 });
        return result;
      });
      totalCount += result?.prunedCount ?? 0;
      if (!result || result.isStopped) break;
    }
    return totalCount;
  }

  read(): ReadableStream<Uint8Array> {
    return createJsonLinesStream(this.readExistingPages());
  }

  private async *readExistingPages(): AsyncGenerator<ReceiptPage> {
    const paths = [join(this.directory, "FORMAT"), getSegmentPath(this.directory, 1)];
    if (paths.every((path) => getFileSize(path) === undefined))
      throw new ReceiptHashError("store-failed", `the ledger ${this.directory} does not exist`);
    yield* this.readPages();
  }

  private runTransaction<Result>(
    operation: (index: SegmentIndex, lock: DirectoryLock) => Result | Promise<Result>,
  ): Promise<Result> {
    return this.mutex.runExclusive(async () => {
      // Requests that have already arrived join this transaction.
      await setImmediate();
      let lock: DirectoryLock | undefined;
      try {
        if (!this.isCreated) await createDurableDirectory(this.directory);
        this.isCreated = true;
        lock = await DirectoryLock.acquire(this.directory, this.lockTimeout);
        this.index = await refreshIndex(this.directory, this.index, lock);
        return await operation(this.index, lock);
      } catch (cause) {
        // The index may be partly updated.
        if (lock) this.index = undefined;
        if (cause instanceof ReceiptHashError) throw cause;
        const reason = `cannot use the ledger ${this.directory}: ${getErrorCause(cause)}`;
        throw new ReceiptHashError("store-failed", reason, {}, { cause });
      } finally {
        lock?.release();
      }
    });
  }

  private async findInIndex(index: SegmentIndex, lock: DirectoryLock, ids: string[]): ReturnType<FindReceipts> {
    let found = index.ids.loadTable() ? ids.map((id) => index.findReceipt(id)) : undefined;
    if (!found || found.includes(null)) {
      await rebuildIds(index, lock);
      index.ids.loadTable();
      found = ids.map((id) => index.findReceipt(id));
    }
    return found.map((receipt) => receipt ?? undefined);
  }

  private getHeadText(index: SegmentIndex, agent: string): string | undefined {
    const cached = this.headCache.get(agent);
    return cached && cached.position === index.heads.get(agent) ? cached.text : index.readHead(agent);
  }

  private async writeBatch(index: SegmentIndex, lock: DirectoryLock, batch: StoredReceipt[]): Promise<void> {
    const [bytes, lengths] = encodeBatch(batch);
    if (index.size >= this.segmentBytes) index.startSegment(index.segment + 1);
    await appendDurably(this.directory, index.segmentPath, index.size, bytes, (descriptor) =>
      this.sync.syncData(descriptor, batch.length === 1),
    );
    lock.writeCommitPosition([index.segment, index.size + bytes.length]);

    if (this.cachedCharacterCount > MAX_CACHED_CHARACTERS) {
      this.headCache.clear();
      this.cachedCharacterCount = 0;
    }
    for (const [rowIndex, row] of batch.entries()) {
      const { agent, text } = row;
      // Repeated ids are indexed too, as a rescan would index them. The first one wins.
      const id = row.id ?? parseReceiptSummary(text)?.id;
      if (id !== undefined) index.addId(id, index.segment, index.size);
      if (batch[rowIndex + 1]?.agent !== agent) {
        index.setHead(agent);
        this.cachedCharacterCount += text.length - (this.headCache.get(agent)?.text.length ?? 0);
        this.headCache.set(agent, { position: index.heads.get(agent), text });
      }
      index.advancePosition(lengths[rowIndex]);
    }
    if (!index.isSaveDue) return;
    if (index.ids.isLogCurrent()) await index.save();
    else this.index = undefined;
  }
}

/** The directory is created on first use. `verify` reads it as it is. */
export function folderStore(path: string | URL, options: FolderStoreOptions = {}): ReadableStore {
  if (!(path instanceof URL) && (typeof path !== "string" || path === ""))
    throw createInvalidArgumentError("folderStore takes the path of the ledger's directory");
  checkPropertyNames(options, ["segmentBytes", "lockTimeout"], "the options");
  return new DirectoryStore(resolve(path instanceof URL ? fileURLToPath(path) : path), options);
}
