// A tar or a zip as a read-only bucket. Nothing is ever written to disk under an entry's name.
import { type BytesUser, isBytes } from "../core/bytes.ts";
import { catchValidationError, ReceiptHashError } from "../core/errors.ts";
import { CorruptFileError } from "../core/read-errors.ts";
import type { BucketEntry, BucketGetOptions, BucketListOptions, BucketObject, ReadableBucket } from "./bucket.ts";
import { ByteReader } from "./byte-reader.ts";
import {
  type ContainerEntry,
  EntryTable,
  EntryTableBuilder,
  type EntryTableData,
  TAR_FILE,
  ZIP_DEFLATED,
} from "./containers/entry-table.ts";
import { listTar } from "./containers/tar.ts";
import { listZip } from "./containers/zip.ts";
import { checkStoredEntry, inflateEntries, inflateEntry } from "./containers/zip-entry.ts";
import type { DecompressionLimit } from "./decompression-limit.ts";
import { detectContainerFormat, HEAD_SIZE, isGzip } from "./formats.ts";
import { decompressChunks } from "./gzip.ts";
import {
  CHUNK_SIZE,
  type FileBytes,
  MAX_BUFFERED_FILE_BYTES,
  type Platform,
  type RandomAccessFile,
} from "./platform.ts";

/** All that another thread needs to read the same container. */
export interface ContainerData {
  name: string;
  handle: unknown;
  table: EntryTableData;
}

/** A file as it is stored, before any decompression. */
export interface StoredFile {
  name: string;
  open(signal?: AbortSignal): FileBytes | Promise<FileBytes>;
  /** Set for a local file, which then needs no temporary copy. */
  openRandomAccess?: (() => RandomAccessFile) | undefined;
}

const LIST_PAGE_LENGTH = 4096;
/** Read-ahead starts after this many entries were read in key order, and then grows with their number. */
const READ_AHEAD = { minEntryCount: 4, maxEntryCount: 256, maxEntryBytes: 16 * 1024 };

async function* sliceChunks(chunks: AsyncIterable<Uint8Array>, start: number, end: number): AsyncGenerator<Uint8Array> {
  let offset = 0;
  for await (const chunk of chunks) {
    if (offset + chunk.length > start) yield chunk.subarray(Math.max(start - offset, 0), end - offset);
    offset += chunk.length;
    if (offset >= end) return;
  }
}

export class ContainerBucket implements ReadableBucket {
  readonly name: string;
  readonly data: ContainerData;
  /**
   * Set if the listing may lack entries: a CorruptFileError if the container is truncated or corrupt, and another error
   * if it is only ambiguous. Like `close`, it is set only on the thread that opened the container.
   */
  damage: ReceiptHashError | undefined;
  close: () => void = () => {};
  private readonly table: EntryTable;
  private readonly platform: Platform;
  private readonly prefetched = new Map<number, Uint8Array>();
  private nextPosition = 0;
  private sequentialReadCount = 0;

  constructor(data: ContainerData, platform: Platform) {
    this.name = data.name;
    this.data = data;
    this.table = new EntryTable(data.table);
    this.platform = platform;
  }

  async get(key: string, options?: BucketGetOptions): Promise<BucketObject | undefined> {
    return this.readObject(key, options);
  }

  /** Calls `use` with a small, readable entry, and with undefined for any other. */
  borrowObject<Result>(key: string, use: BytesUser<Result>): Result {
    const body = catchValidationError(() => this.readObject(key))?.body;
    return use(isBytes(body) ? body : undefined);
  }

  private readObject(key: string, options?: BucketGetOptions): BucketObject | undefined {
    const position = this.table.hasKeyAt(this.nextPosition, key) ? this.nextPosition : this.table.findPosition(key);
    if (position < 0) return undefined;
    this.sequentialReadCount = position === this.nextPosition ? this.sequentialReadCount + 1 : 0;
    this.nextPosition = position + 1;
    const entry = this.table.getEntry(position);
    if (typeof entry.encoding === "string")
      throw new ReceiptHashError("unreadable", `cannot read ${this.name}:${key}: ${entry.encoding}`);
    const body = this.readEntry(position, entry);
    if (!options?.range) return { size: entry.size, body };
    const { offset, length } = options.range;
    const slice = isBytes(body) ? body.subarray(offset, offset + length) : sliceChunks(body, offset, offset + length);
    return { size: entry.size, body: slice };
  }

  async *list({ prefix = "", startAfter }: BucketListOptions = {}): AsyncGenerator<BucketEntry[]> {
    const { table } = this;
    let page: BucketEntry[] = [];
    const firstPosition = Math.max(table.countKeysBefore(prefix), table.countKeysBefore(startAfter ?? ""));
    for (let position = firstPosition; position < table.length; position++) {
      const key = table.getKey(position);
      if (!key.startsWith(prefix)) break;
      if (key === startAfter || page.push({ key, size: table.getEntry(position).size }) < LIST_PAGE_LENGTH) continue;
      yield page;
      page = [];
    }
    if (page.length > 0) yield page;
  }

  private readonly readStored = ({ offset, storedSize }: ContainerEntry): Uint8Array =>
    this.platform.readAt(this.data.handle, offset, storedSize);

  private async *readStoredChunks({ offset, storedSize }: ContainerEntry): AsyncGenerator<Uint8Array> {
    for (let start = 0; start < storedSize; start += CHUNK_SIZE)
      yield this.platform.readAt(this.data.handle, offset + start, Math.min(CHUNK_SIZE, storedSize - start));
  }

  private readEntry(position: number, entry: ContainerEntry): BucketObject["body"] {
    const isSmall = Math.max(entry.size, entry.storedSize) <= MAX_BUFFERED_FILE_BYTES;
    if (entry.encoding === ZIP_DEFLATED) {
      const inflated = isSmall && this.inflateSmallEntry(position, entry);
      return inflated || inflateEntry(this.readStoredChunks(entry), entry, this.platform);
    }
    const stored = isSmall ? this.readStored(entry) : this.readStoredChunks(entry);
    return entry.encoding === TAR_FILE ? stored : checkStoredEntry(stored, entry, this.platform);
  }

  private inflateSmallEntry(position: number, entry: ContainerEntry): Uint8Array | undefined {
    if (this.sequentialReadCount >= READ_AHEAD.minEntryCount && !this.prefetched.has(position))
      this.readAhead(position);
    const inflated = this.prefetched.get(position) ?? inflateEntries([entry], this.readStored, this.platform)?.[0];
    this.prefetched.delete(position);
    return inflated;
  }

  private readAhead(firstPosition: number): void {
    const entries = new Map<number, ContainerEntry>();
    const end = firstPosition + Math.min(this.sequentialReadCount, READ_AHEAD.maxEntryCount);
    for (let position = firstPosition; position < Math.min(end, this.table.length); position++) {
      const entry = this.table.getEntry(position);
      const isSmall = entry.size > 0 && Math.max(entry.size, entry.storedSize) <= READ_AHEAD.maxEntryBytes;
      if (entry.encoding === ZIP_DEFLATED && isSmall) entries.set(position, entry);
      else if (position === firstPosition) return;
    }
    const inflated = inflateEntries([...entries.values()], this.readStored, this.platform);
    this.prefetched.clear();
    if (!inflated) this.sequentialReadCount = 0;
    else for (const [index, position] of [...entries.keys()].entries()) this.prefetched.set(position, inflated[index]);
  }
}

/** `input` is positioned at the container's start, and is read only if there is no `openRandomAccess`. */
export async function readContainer(
  format: "tar" | "zip",
  input: ByteReader,
  { name, openRandomAccess }: Omit<StoredFile, "open">,
  platform: Platform,
): Promise<ContainerBucket> {
  let file = openRandomAccess?.();
  let damage: ReceiptHashError | undefined;
  const recordCorruption = (error: unknown): void => {
    if (!(error instanceof CorruptFileError)) throw error;
    damage ??= error;
  };
  try {
    if (!file) {
      const spool = platform.createSpool();
      try {
        for await (const chunk of input) spool.write(chunk);
      } catch (error) {
        recordCorruption(error);
      } finally {
        file = spool.finish();
      }
    }
    const table = new EntryTableBuilder(platform.Memory);
    try {
      const ambiguity = (format === "tar" ? listTar : listZip)(file, table, platform);
      if (ambiguity) damage ??= new ReceiptHashError("unreadable", ambiguity);
    } catch (error) {
      recordCorruption(error);
    }
    const bucket = new ContainerBucket({ name, handle: file.handle, table: table.build() }, platform);
    return Object.assign(bucket, { damage, close: file.close });
  } catch (error) {
    file?.close();
    throw error;
  }
}

/** Opens a file that must be a tar or a zip, perhaps in gzip. `outerLimit` is that of a container around it. */
export async function openContainerBucket(
  file: StoredFile,
  platform: Platform,
  outerLimit?: DecompressionLimit,
): Promise<ContainerBucket> {
  const { name } = file;
  const stored = new ByteReader(await file.open());
  const input = new ByteReader(decompressChunks(stored, platform, outerLimit));
  try {
    const openRandomAccess = isGzip(await stored.peek(2)) ? undefined : file.openRandomAccess;
    const format = detectContainerFormat(await input.peek(HEAD_SIZE));
    if (!format) throw new CorruptFileError("it is not a directory, a tar or a zip");
    return await readContainer(format, input, { name, openRandomAccess }, platform);
  } catch (error) {
    throw error instanceof CorruptFileError
      ? new ReceiptHashError("unreadable", `cannot read ${name}: ${error.message}`)
      : error;
  } finally {
    await input.close();
    await stored.close();
  }
}
