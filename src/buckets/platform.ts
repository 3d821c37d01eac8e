// The runtime services that reading gzip, tar and zip needs. Node and the page each implement them.
import type { ByteReader } from "./byte-reader.ts";

/** A chunk is valid until the next iteration. */
export type Chunks = AsyncIterable<Uint8Array> | Iterable<Uint8Array>;

/** The bytes of a file: a small one in one array, or else its chunks. */
export type FileBytes = Uint8Array | Chunks;

/** The largest file that is read into one array. */
export const MAX_BUFFERED_FILE_BYTES = 4 * 1024 * 1024;
export const CHUNK_SIZE = 1024 * 1024;

export interface RandomAccessFile {
  /** A descriptor or a Blob. It can be sent to the platform's other threads. */
  handle: unknown;
  size: number;
  close(): void;
}

/** Temporary storage for a container that arrives as a stream. */
export interface Spool {
  write(chunk: Uint8Array): void;
  finish(): RandomAccessFile;
}

export interface Platform {
  /** `SharedArrayBuffer` where threads can share memory, and otherwise `ArrayBuffer`. */
  readonly Memory: new (
    size: number,
  ) => ArrayBufferLike;
  /** Returns the first index of `needle` at or after `from`, or -1. */
  find(bytes: Uint8Array, needle: number | Uint8Array, from: number): number;
  crc32(bytes: Uint8Array, previous: number): number;
  /** Returns exactly `length` bytes, which the caller may keep. Throws CorruptFileError if the file has fewer. */
  readAt(handle: unknown, offset: number, length: number): Uint8Array;
  createSpool(): Spool;
  /** Decompresses one or more consecutive gzip members, and leaves what follows in `input`. Throws CorruptFileError. */
  gunzip(input: ByteReader): Chunks;
  /** Returns undefined unless all of `compressed` is valid gzip that expands to at most `maxBytes`. */
  gunzipBuffer(compressed: Uint8Array, maxBytes: number): Uint8Array | undefined;
}
