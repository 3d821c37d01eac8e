// An archive's bucket, with the settings of one call, and the reads that archiving, restoring and proving share.
import type { Bucket, BucketGetOptions, ReadableBucket } from "../../buckets/bucket.ts";
import { readObject } from "../../buckets/objects.ts";
import { createInvalidArgumentError, expectReceiptHashError, ReceiptHashError } from "../../core/errors.ts";
import { checkEngine, type Engine } from "../../hash/engine/engines.ts";
import { hasMethod } from "../../hash/sources.ts";
import { type Checkpoint, parseCheckpoint } from "../../log/checkpoint.ts";
import { NEWEST_CHECKPOINT_KEY } from "../../log/layout.ts";
import { hashLeaves } from "../../log/node-hashes.ts";
import { TileReader } from "../../log/tile-reader.ts";
import { wrapStoreError } from "../store.ts";

export interface ArchiveCallOptions {
  engine?: Engine | undefined;
  signal?: AbortSignal | undefined;
}

export class ArchiveBucket<Storage extends ReadableBucket = ReadableBucket> {
  readonly bucket: Storage;
  readonly engine: Engine;
  readonly signal: AbortSignal | undefined;

  constructor(bucket: Storage, { engine, signal }: ArchiveCallOptions) {
    if (!hasMethod(bucket, "get") || !hasMethod(bucket, "list"))
      throw createInvalidArgumentError("archive must be a Bucket, such as createDirectoryBucket(path) returns");
    this.bucket = bucket;
    this.engine = checkEngine(engine);
    this.signal = signal;
  }

  read(key: string, range?: BucketGetOptions["range"]): Promise<Uint8Array | undefined> {
    return readObject(this.bucket, key, { range, signal: this.signal });
  }

  /** Resolves to false if `key` has an object already. */
  create(this: ArchiveBucket<Bucket>, key: string, body: Uint8Array | AsyncIterable<Uint8Array>): Promise<boolean> {
    return this.bucket.put(key, body, { ifAbsent: true, signal: this.signal });
  }

  async readCheckpoint(key: string): Promise<Checkpoint | undefined> {
    const bytes = await this.read(key);
    return bytes && this.parseCheckpoint(key, bytes);
  }

  async readNewestCheckpoint(): Promise<Checkpoint> {
    const checkpoint = await this.readCheckpoint(NEWEST_CHECKPOINT_KEY);
    if (checkpoint) return checkpoint;
    throw this.createMismatchError(
      `it has no object named ${NEWEST_CHECKPOINT_KEY}, so no archiving run has finished there`,
    );
  }

  parseCheckpoint(key: string, bytes: Uint8Array): Checkpoint {
    try {
      return parseCheckpoint(bytes);
    } catch (error) {
      throw this.createMismatchError(`its object ${key} is malformed: ${expectReceiptHashError(error).reason}`);
    }
  }

  createTileReader(treeSize: number): TileReader {
    return new TileReader((key) => this.read(key), treeSize, this.engine);
  }

  hashLeaves(receipts: { hash: string }[]): Uint8Array {
    const hashes = receipts.map(({ hash }) => hash);
    return hashLeaves(hashes, this.engine);
  }

  /** Throws the signal's reason if the call was aborted, and otherwise `error` as a ReceiptHashError. */
  readonly rethrowError = (error: unknown): never => {
    this.signal?.throwIfAborted();
    throw wrapStoreError(error);
  };

  createMismatchError(problem: string): ReceiptHashError {
    return new ReceiptHashError("archive-mismatch", `cannot use the archive ${this.bucket.name}: ${problem}`);
  }
}
