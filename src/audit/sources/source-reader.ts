// Reads the sources into batches, through any layers of gzip, tar and zip.
import type { ReadableBucket } from "../../buckets/bucket.ts";
import { ByteReader } from "../../buckets/byte-reader.ts";
import { type ContainerBucket, readContainer } from "../../buckets/container.ts";
import { DecompressionLimit, DecompressionLimitError } from "../../buckets/decompression-limit.ts";
import { detectContainerFormat, HEAD_SIZE, isGzip } from "../../buckets/formats.ts";
import { gunzipMembers } from "../../buckets/gzip.ts";
import { createPrefixedBucket } from "../../buckets/objects.ts";
import { CHUNK_SIZE, type FileBytes, type Platform } from "../../buckets/platform.ts";
import { isBytes } from "../../core/bytes.ts";
import { CorruptFileError, SystemResourceError } from "../../core/read-errors.ts";
import type { LogCheck } from "../log/log-check.ts";
import type { Batch, BatchBuilder } from "./batch-builder.ts";
import { startsWithJson } from "./evidence.ts";
import { FileReader } from "./file-reader.ts";
import { BucketFile, createContainerInput, type FileInput } from "./input.ts";
import { finishDigest, type Inventory } from "./inventory.ts";
import { scanForMentions } from "./mention-scanner.ts";
import type { SourceOrigin, UsedContentTest } from "./origin.ts";
import type { SourceArchive, SourceFile, SourceItem, SourceSet } from "./source-set.ts";

export interface ReaderSettings {
  builder: BatchBuilder;
  /** Omitted if the digests of the sources are not needed. */
  inventory?: Inventory | undefined;
  /** Called for each archive before its segments are read. `bucket` stays open until `close`. */
  openLog(bucket: ReadableBucket): Promise<LogCheck>;
}

/** A position inside a top-level file. */
interface Layer {
  origin: SourceOrigin;
  depth: number;
  limit: DecompressionLimit;
}

/** Accounts for the stored bytes of one file. */
interface FileMeter {
  limit: DecompressionLimit;
  /** Set if the file must be read to its end, for its digest. */
  needsAllBytes?: boolean;
  addChunk(chunk: Uint8Array): void;
  finish?(): void;
}

/** Each entry of a container counts as this many bytes, so that endless empty entries reach the limit too. */
const ENTRY_COST_BYTES = 4096;
const MAX_PREFETCHED_FILE_COUNT = 64;

export class SourceReader {
  /** Of the top-level files, as they are stored. */
  bytesRead = 0;
  private readonly set: SourceSet;
  private readonly settings: ReaderSettings;
  private readonly platform: Platform;
  private readonly fileReader: FileReader;
  /** The containers that hold an archive, whose log is read after its segments. */
  private readonly retainedContainers = new Set<ContainerBucket>();

  constructor(set: SourceSet, settings: ReaderSettings) {
    this.set = set;
    this.settings = settings;
    this.platform = set.options.platform;
    this.fileReader = new FileReader(settings.builder, this.platform);
  }

  async *readSources(): AsyncGenerator<Batch> {
    yield* this.readItems(this.set.items, undefined);
    yield* this.settings.builder.takeBatches(true);
  }

  /** Reads the files that were deferred as content, and that no record references. */
  async *readUnusedContent(isUsed: UsedContentTest): AsyncGenerator<Batch> {
    yield* this.readItems(this.set.takeUnusedContent(isUsed), undefined);
    yield* this.settings.builder.takeBatches(true);
  }

  close(): void {
    for (const container of this.retainedContainers) container.close();
    this.retainedContainers.clear();
  }

  /** `outer` is the layer of the container that the items are in. */
  private async *readItems(items: SourceItem[], outer: Layer | undefined, onItem?: () => void): AsyncGenerator<Batch> {
    const { builder } = this.settings;
    const { signal } = this.set.options;
    const entryMeter: FileMeter | undefined = outer && {
      limit: outer.limit,
      addChunk: ({ length }) => outer.limit.addExpandedBytes(length),
    };
    let prefetchedCount = 0;
    for (const [index, item] of items.entries()) {
      signal?.throwIfAborted();
      while (!outer && prefetchedCount < Math.min(index + MAX_PREFETCHED_FILE_COUNT, items.length)) {
        const next = items[prefetchedCount++];
        if ("file" in next && next.file instanceof BucketFile) next.file.prefetch(signal);
      }
      onItem?.();
      if (!("file" in item)) {
        yield* this.readItems(await this.openArchive(item), outer);
        continue;
      }
      const { file, role, content = outer?.origin.content, log, ownKind } = item;
      const origin = { name: file.name, role, content, log, mentionsRecords: false };
      if (ownKind === "ledger-metadata" && !(await this.mayHoldRecords(file))) continue;
      const meter = entryMeter ?? this.createMeter(item);
      try {
        outer?.limit.addExpandedBytes(ENTRY_COST_BYTES);
        const bytes = await file.open(signal);
        if (isBytes(bytes) && role !== "named" && !ownKind && startsWithJson(bytes) && !detectContainerFormat(bytes)) {
          meter.addChunk(bytes);
          this.fileReader.readJsonBytes(bytes, origin);
        } else yield* this.readStream(bytes, item, { origin, depth: outer?.depth ?? 0, limit: meter.limit }, meter);
      } catch (error) {
        if (outer && error instanceof DecompressionLimitError) throw error;
        this.fileReader.reportReadError(error, origin);
      }
      meter.finish?.();
      if (builder.hasFinishedBatch) yield* builder.takeBatches();
    }
  }

  private async openArchive({ parent, keyPrefix }: SourceArchive): Promise<SourceFile[]> {
    const name = keyPrefix ? parent.prefix + keyPrefix.slice(0, -1) : parent.name;
    const log = await this.settings.openLog(createPrefixedBucket(parent.bucket, keyPrefix, name));
    const files: SourceFile[] = [];
    for (const segment of log.segments) {
      const key = keyPrefix + segment.key;
      const file = new BucketFile(parent, key, segment.size ?? parent.localFiles?.getSize(key));
      if (!this.set.options.exclusion?.matches(key, file.name)) files.push({ file, role: "found", log });
    }
    return files;
  }

  /** Keeps a ledger's file names from hiding records. These files change while it is in use, so errors mean nothing. */
  private async mayHoldRecords(file: FileInput): Promise<boolean> {
    let input: ByteReader | undefined;
    try {
      input = new ByteReader(await file.open());
      const head = await input.peek(HEAD_SIZE);
      if (isGzip(head) || detectContainerFormat(head)) return true;
      return await scanForMentions(input, this.platform);
    } catch (error) {
      if (error instanceof SystemResourceError) throw error;
      return false;
    } finally {
      await input?.close();
    }
  }

  /** Counts the bytes of a top-level file towards the progress, its digest and its decompression limit. */
  private createMeter({ file, role }: SourceFile): FileMeter {
    const inventory = role === "content" ? undefined : this.settings.inventory;
    const [limit, sha256, startBytes] = [new DecompressionLimit(), inventory?.createSha256(), this.bytesRead];
    // A container is read by offset, so its size counts before it is read.
    limit.addStoredBytes(file.size ?? 0);
    let byteCount = 0;
    const setProgress = (fileBytes: number): void => {
      if (role !== "content") this.bytesRead = Math.max(this.bytesRead, startBytes + fileBytes);
    };
    return {
      limit,
      needsAllBytes: sha256 !== undefined,
      addChunk: (chunk) => {
        this.set.options.signal?.throwIfAborted();
        byteCount += chunk.length;
        setProgress(Math.min(byteCount, file.size ?? byteCount));
        if (!file.size) limit.addStoredBytes(chunk.length);
        sha256?.write(chunk, false);
      },
      finish() {
        setProgress(file.size ?? byteCount);
        const [directory, name] = file instanceof BucketFile ? [file.parent.name, file.key] : [undefined, file.name];
        if (sha256) inventory?.add(directory, { name, bytes: byteCount, digest: finishDigest(sha256) });
      },
    };
  }

  private async *readStream(bytes: FileBytes, item: SourceFile, layer: Layer, meter: FileMeter): AsyncGenerator<Batch> {
    const input = new ByteReader(bytes, meter.addChunk);
    try {
      yield* this.readLayer(input, item, layer, false);
      while (meter.needsAllBytes && (await input.readChunk()));
    } finally {
      await input.close();
    }
  }

  private async *readLayer(
    input: ByteReader,
    item: SourceFile,
    layer: Layer,
    wasCompressed: boolean,
  ): AsyncGenerator<Batch> {
    const { origin, limit } = layer;
    const openContainer = this.set.contentRoots.findContainer(item.file.path) ?? item.file.container;
    if (openContainer) return void (yield* this.readContainerItems(openContainer, item, layer));
    const head = await input.peek(HEAD_SIZE);
    const format = detectContainerFormat(head);
    if (isGzip(head)) {
      const decompressed = new ByteReader(gunzipMembers(input, this.platform, limit));
      try {
        yield* this.readLayer(decompressed, item, { ...layer, depth: limit.enterLayer(layer.depth) }, true);
      } finally {
        await decompressed.close();
      }
    } else if (format) {
      const openRandomAccess = wasCompressed ? undefined : item.file.openRandomAccess;
      const container = await readContainer(format, input, { name: origin.name, openRandomAccess }, this.platform);
      this.retainedContainers.add(container);
      if (yield* this.readContainerItems(container, item, layer)) return;
      this.retainedContainers.delete(container);
      container.close();
    } else
      yield* this.fileReader.readFile(input, head, {
        origin,
        wasCompressed,
        isLedgerTail: item.ownKind?.startsWith("ledger") === true,
      });
  }

  /** Returns whether the container holds an archive. */
  private async *readContainerItems(
    container: ContainerBucket,
    { file }: SourceFile,
    { origin, depth, limit }: Layer,
  ): AsyncGenerator<Batch, boolean> {
    const { damage } = container;
    if (damage instanceof DecompressionLimitError) throw damage;
    const role = origin.role === "content" ? "content" : "found";
    const items = await this.set.listItems(createContainerInput(container, file.path), role);
    // Progress through a container that is read by offset is estimated. Its first chunk has been counted.
    const bytesPerItem =
      depth === 0 && file.openRandomAccess && file.size ? Math.max(file.size - CHUNK_SIZE, 0) / items.length : 0;
    yield* this.readItems(items, { origin, limit, depth: limit.enterLayer(depth) }, () => {
      this.bytesRead += Math.floor(bytesPerItem);
    });
    if (damage instanceof CorruptFileError) this.fileReader.reportReadError(damage, origin);
    else if (damage) this.fileReader.addNote(origin, { kind: "unsupported", message: damage.message });
    else if (container.data.table.order.length === 0 && origin.role === "named")
      this.fileReader.addNote(origin, { kind: "empty", message: "the container has no file in it" });
    return items.some((item) => !("file" in item));
  }
}
