// The audit's platform in a browser's worker. A file's handle is its File.
import type { Platform, RandomAccessFile, Spool } from "../../../buckets/platform.ts";
import { readRange } from "./blobs.ts";
import { crc32, gunzip, gunzipBuffer } from "./gzip.ts";

export const openRandomAccess = (file: File): RandomAccessFile => ({ handle: file, size: file.size, close() {} });

function findBytes(bytes: Uint8Array, needle: number | Uint8Array, from: number): number {
  if (typeof needle === "number") return bytes.indexOf(needle, from);
  for (let offset = bytes.indexOf(needle[0], from); offset >= 0; offset = bytes.indexOf(needle[0], offset + 1)) {
    let length = 1;
    while (length < needle.length && bytes[offset + length] === needle[length]) length++;
    if (length === needle.length) return offset;
  }
  return -1;
}

/** The browser moves large Blobs to its disk. */
function createSpool(): Spool {
  const parts: Blob[] = [];
  return {
    write: (chunk) => void parts.push(new Blob([chunk as Uint8Array<ArrayBuffer>])),
    finish: () => openRandomAccess(new File(parts, "a temporary copy")),
  };
}

export const PAGE_PLATFORM: Platform = {
  // A page that is opened from disk cannot share memory.
  Memory: ArrayBuffer,
  find: findBytes,
  crc32,
  readAt: (file, start, length) => readRange(file as File, start, length),
  createSpool,
  gunzip,
  gunzipBuffer,
};
