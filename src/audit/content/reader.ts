// Reads content files from buckets, as copies for the verifier.
import type { BucketObject, ReadableBucket } from "../../buckets/bucket.ts";
import { ByteReader } from "../../buckets/byte-reader.ts";
import { detectContainerFormat, detectUnsupportedFormat, HEAD_SIZE, isGzip } from "../../buckets/formats.ts";
import { decompressBody } from "../../buckets/gzip.ts";
import { cancelBody, iterateBody, readBody } from "../../buckets/objects.ts";
import { CHUNK_SIZE, type Platform } from "../../buckets/platform.ts";
import { type BytesUser, isBytes } from "../../core/bytes.ts";
import { ReceiptHashError } from "../../core/errors.ts";
import { CorruptFileError } from "../../core/read-errors.ts";
import { Semaphore } from "../../core/semaphore.ts";
import { type Check, createIncompleteCheck } from "../../core/verdict.ts";
import { type ContentCopy, convertReadError } from "../../records/copies.ts";
import { MAX_HINTED_CONTENT_BYTES } from "../../records/receipt/content-comparison.ts";
import type { ContentFile } from "./content-index.ts";
import { isGzipName } from "./names.ts";

type Body = BucketObject["body"];

export interface BorrowableBucket extends ReadableBucket {
  /** Calls `use` with a small object, and with undefined for any other. */
  borrowObject?<Result>(key: string, use: BytesUser<Result>): Result | Promise<Result>;
  /** Streams an object that `get` has returned. A chunk is valid until the next iteration. */
  borrowChunks?(key: string): AsyncIterable<Uint8Array>;
}

export interface ContentBucket {
  bucket: BorrowableBucket;
  /** Precedes a key in messages, such as "content/" or "content.zip:". */
  prefix: string;
}

export interface CopyOptions {
  isTentative?: boolean;
  /** A search for hints needs the content in memory. */
  isForHints?: boolean;
}

/** Bounds memory, descriptors and connections, however many records are in flight. */
const MAX_CONCURRENT_STREAMS = 4;
const ENCODED_EXTENSION = /\.(zst|zstd|xz|lzma|lz|lz4|lzo|bz2|sz|snappy|Z|zz|7z|rar|zip|age|br|gpg|enc)$/i;
const EXTENSIONS_WITHOUT_MAGIC: Record<string, string | undefined> = {
  br: "Brotli",
  gpg: "OpenPGP",
  enc: "an encrypted format",
};

/** A corrupt content file is not evidence against its receipt, so it is only unreadable. */
function convertCorruption(name: string, error: unknown): unknown {
  return error instanceof CorruptFileError
    ? new ReceiptHashError("unreadable", `cannot read ${name}: ${error.message}`)
    : error;
}

/** If a file that failed its check is compressed or encrypted, nothing is known about the content in it. */
function reviseFailure(failure: Check, name: string, head: Uint8Array): Check {
  const extension = ENCODED_EXTENSION.exec(name)?.[1];
  // Under `binary`, such bytes may be the content itself, unless the name says otherwise.
  if (isGzipName(name) || (!extension && failure.code?.endsWith("mismatch"))) return failure;
  const format = isGzip(head)
    ? "gzip"
    : (detectUnsupportedFormat(head)?.name ??
      detectContainerFormat(head) ??
      EXTENSIONS_WITHOUT_MAGIC[extension?.toLowerCase() ?? ""]);
  if (!format) return failure;
  return createIncompleteCheck("unreadable", `${name} is in ${format}, and does not match as it is stored; unpack it`);
}

export class ContentReader {
  readonly roots: readonly ContentBucket[];
  private readonly platform: Platform;
  private readonly streamSlots = new Semaphore(MAX_CONCURRENT_STREAMS);

  constructor(roots: readonly ContentBucket[], platform: Platform) {
    this.roots = roots;
    this.platform = platform;
  }

  /** Resolves to undefined if the file does not exist. If it is unreadable, the copy's `open` throws. */
  async readCopy(file: ContentFile, options: CopyOptions): Promise<ContentCopy | undefined> {
    const { bucket, prefix } = this.roots[file.rootIndex];
    const name = prefix + file.key;
    try {
      const object = await bucket.get(file.key);
      if (!object) return undefined;
      const { body, size } = object;
      if (isBytes(body)) return this.createCopy(name, body, () => body, size, options);
      if (size <= (options.isForHints ? MAX_HINTED_CONTENT_BYTES : CHUNK_SIZE)) {
        const bytes = await readBody(body);
        return this.createCopy(name, bytes, () => bytes, size, options);
      }
      // The request is repeated when a stream slot is free, so that no connection stays idle until then.
      const chunks = new ByteReader(body);
      const head = new Uint8Array((await chunks.peek(HEAD_SIZE)).subarray(0, HEAD_SIZE));
      await chunks.close();
      return this.createCopy(
        name,
        head,
        () => bucket.borrowChunks?.(file.key) ?? this.requestChunks(bucket, file.key),
        size,
        options,
      );
    } catch (cause) {
      const error = convertCorruption(name, cause);
      if (!(error instanceof ReceiptHashError && convertReadError(error))) throw error;
      const open = (): never => {
        throw error;
      };
      return { name, open, isTentative: options.isTentative };
    }
  }

  /** Resolves to undefined if the file is missing, unreadable or larger than `maxBytes`. */
  async readSmallFile({ rootIndex, key }: ContentFile, maxBytes: number): Promise<Uint8Array | undefined> {
    try {
      const object = await this.roots[rootIndex].bucket.get(key);
      if (!object || object.size > maxBytes) return object && void (await cancelBody(object.body));
      const stored = await readBody(object.body);
      return (isGzipName(key) && this.platform.gunzipBuffer(stored, maxBytes)) || stored;
    } catch (error) {
      if (!(error instanceof ReceiptHashError && convertReadError(error))) throw error;
      return undefined;
    }
  }

  private createCopy(
    name: string,
    head: Uint8Array,
    getBody: () => Body,
    size: number,
    options: CopyOptions,
  ): ContentCopy {
    const openBody = (body: Body): Body => {
      if (isBytes(body)) return body;
      if (options.isForHints) throw new ReceiptHashError("unreadable", `${name} is too large to get a hint`);
      return this.streamInSlot(name, body);
    };
    return {
      name,
      size,
      open: () => openBody(getBody()),
      isTentative: options.isTentative,
      decompressed: isGzipName(name)
        ? { name, open: () => openBody(decompressBody(getBody(), this.platform)) }
        : undefined,
      reviseFailure: (failure) => reviseFailure(failure, name, head),
    };
  }

  private async *requestChunks(bucket: ReadableBucket, key: string): AsyncGenerator<Uint8Array> {
    const object = await bucket.get(key);
    if (!object) throw new CorruptFileError("it was deleted while it was being read");
    yield* iterateBody(object.body);
  }

  private async *streamInSlot(name: string, chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
    const release = await this.streamSlots.acquire();
    try {
      yield* chunks;
    } catch (error) {
      throw convertCorruption(name, error);
    } finally {
      release();
    }
  }
}
