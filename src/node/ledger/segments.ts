// File operations of a directory store. Segments are JSON Lines files of receipts, numbered from 1.
import {
  closeSync,
  constants,
  fdatasync,
  fdatasyncSync,
  ftruncateSync,
  openSync,
  readdirSync,
  readSync,
  renameSync,
  statSync,
  writeSync,
} from "node:fs";
import { writeFile } from "node:fs/promises";
import { join, sep } from "node:path";
import { promisify } from "node:util";
import { decodeUtf8 } from "../../core/bytes.ts";
import { LineSplitter } from "../../core/lines.ts";
import { isSegmentName } from "../../ledger/directory-layout.ts";
import { syncDirectory } from "../durable.ts";

/** A byte offset in a segment. */
export type Position = [segment: number, offset: number];

export interface Line {
  text: string;
  offset: number;
  /** Without the line feed. */
  bytes: Uint8Array;
  /** False for a last line with no line feed. */
  isTerminated: boolean;
}

/** Not O_APPEND, since Windows cannot truncate such a descriptor. */
export const READ_WRITE_CREATE = constants.O_RDWR | constants.O_CREAT;

const MIN_READ_BYTES = 4096;
const MAX_READ_BYTES = 256 * 1024;

export function formatSegmentName(segment: number): string {
  return `${String(segment).padStart(10, "0")}.jsonl`;
}

export function getSegmentPath(directory: string, segment: number): string {
  return directory + sep + formatSegmentName(segment);
}

export function listSegments(directory: string): number[] {
  return readdirSync(directory)
    .filter(isSegmentName)
    .sort()
    .map((name) => Number.parseInt(name, 10));
}

/** Returns undefined if the file does not exist. */
export function getFileSize(path: string): number | undefined {
  return statSync(path, { throwIfNoEntry: false })?.size;
}

export function withFile<Result>(path: string, flags: string | number, use: (descriptor: number) => Result): Result {
  const descriptor = openSync(path, flags);
  try {
    return use(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

/** Returns fewer than `length` bytes at the end of the file. */
export function readAt(descriptor: number, offset: number, length: number): Buffer {
  const bytes = Buffer.allocUnsafe(length);
  return bytes.subarray(0, readSync(descriptor, bytes, 0, length, offset));
}

export function writeAt(descriptor: number, offset: number, bytes: Uint8Array): void {
  for (let done = 0; done < bytes.length; ) done += writeSync(descriptor, bytes, done, undefined, offset + done);
}

/** Reads start small and double, so that one line is cheap and a scan is fast. */
export function* readLines(path: string, offset = 0): Generator<Line> {
  const descriptor = openSync(path, "r");
  try {
    const splitter = new LineSplitter();
    for (let length = MIN_READ_BYTES; ; length = Math.min(2 * length, MAX_READ_BYTES)) {
      const chunk = readAt(descriptor, offset + splitter.pendingBytes, length);
      if (chunk.length === 0) break;
      for (const bytes of splitter.push(chunk)) {
        yield { text: decodeUtf8(bytes), offset, bytes, isTerminated: true };
        offset += bytes.length + 1;
      }
    }
    const bytes = splitter.takeRemainder();
    if (bytes.length > 0) yield { text: decodeUtf8(bytes), offset, bytes, isTerminated: false };
  } finally {
    closeSync(descriptor);
  }
}

/** Returns undefined if the file does not exist, and "" past its end. */
export function readLineAt(path: string, offset: number): string | undefined {
  if (getFileSize(path) === undefined) return undefined;
  const [line] = readLines(path, offset);
  return line?.text ?? "";
}

const syncInThreadPool = (descriptor: number): Promise<void> => promisify(fdatasync)(descriptor);

const MAX_FAST_SYNC_MS = 0.5;
const MIN_FAST_SYNC_STREAK = 4;

/**
 * On a fast disk, the round trip to the thread pool adds a quarter to a single append. So while appends arrive one at a
 * time and syncs stay fast, this thread waits for the disk itself.
 */
export class AdaptiveSync {
  private fastSyncStreak = 0;

  async syncData(descriptor: number, isSingleAppend: boolean): Promise<void> {
    const startTime = performance.now();
    if (isSingleAppend && this.fastSyncStreak >= MIN_FAST_SYNC_STREAK) fdatasyncSync(descriptor);
    else await syncInThreadPool(descriptor);
    const isFast = isSingleAppend && performance.now() - startTime < MAX_FAST_SYNC_MS;
    this.fastSyncStreak = isFast ? this.fastSyncStreak + 1 : 0;
  }
}

/** Writes `bytes` at the end of a file of `size` bytes, durably. On failure it truncates the file to `size` again. */
export async function appendDurably(
  directory: string,
  path: string,
  size: number,
  bytes: Uint8Array,
  syncData = syncInThreadPool,
): Promise<void> {
  const descriptor = openSync(path, READ_WRITE_CREATE);
  try {
    // Copying to the page cache is faster than a round trip to the thread pool. Only the sync waits for the disk.
    writeAt(descriptor, size, bytes);
    await syncData(descriptor);
    if (size === 0) await syncDirectory(directory);
  } catch (error) {
    try {
      ftruncateSync(descriptor, size);
    } catch {
      // The next transaction recovers, as after a crash.
    }
    throw error;
  } finally {
    closeSync(descriptor);
  }
}

/** The temporary file for `replaceFile`. Only the holder of the lock uses it. */
export function getRewritePath(directory: string): string {
  return join(directory, "REWRITE");
}

/** Replaces a file atomically and durably: with `content`, or else with the synced file at `getRewritePath`. */
export async function replaceFile(directory: string, name: string, content?: string): Promise<void> {
  if (content !== undefined) await writeFile(getRewritePath(directory), content, { flush: true });
  renameSync(getRewritePath(directory), join(directory, name));
  await syncDirectory(directory);
}
