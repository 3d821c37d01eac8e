// Reads many small files with three system calls each. From the page cache, a synchronous read takes a quarter of the
// CPU time of an asynchronous one. From a disk or a network, reads must overlap. So synchronous calls are timed, and
// are given up while they are slow.
import { closeSync, constants, open, openSync, read, readSync } from "node:fs";
import type { BytesUser } from "../../core/bytes.ts";

const OPEN_FLAGS = constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW;
/** Each concurrent read has a buffer of this size. Borrowing needs only one, which can be larger. */
const MAX_READ_BYTES = 256 * 1024;
const MAX_BORROWED_BYTES = 4 * 1024 * 1024;
const MEMORY_PAGE_BYTES = 4096;
const MAX_CONCURRENT_READS = 32;

/** Opening and reading a file from memory takes far less than this. */
const SLOW_READ_MS = 0.035;
/** Allows for copying from the page cache on a busy machine. A large file gains little from overlapped waits anyway. */
const ALLOWED_MS_PER_BYTE = 3e-6;
/** One slow read may be due to preemption, so it takes this many more slow reads than fast ones. */
const SLOW_READ_COUNT = 8;
/** While reads are slow, one in this many stays synchronous, to detect when they are fast again. */
const PROBE_INTERVAL = 64;

/** `size` bytes have been read from the start of the file into `buffer`. Returns them if they are the whole file. */
function finishRead(descriptor: number, buffer: Uint8Array, size: number): Uint8Array | undefined {
  try {
    // A file system may end a read before the end of the file, but only at a page boundary.
    const mayHaveMore = size % MEMORY_PAGE_BYTES === 0;
    if (mayHaveMore && (size === buffer.length || readSync(descriptor, buffer, size, 1, size) > 0)) return undefined;
    return buffer.subarray(0, size);
  } catch {
    return undefined;
  }
}

/** It takes a callback, since a promise for each step would add half to the time of an audit from a cold cache. */
function readAsynchronously(path: string | Buffer, buffer: Uint8Array, onEnd: BytesUser<void>): void {
  open(path, OPEN_FLAGS, (openError, descriptor) => {
    if (openError) return onEnd(undefined);
    read(descriptor, buffer, 0, buffer.length, 0, (readError, size) => {
      const bytes = readError ? undefined : finishRead(descriptor, buffer, size);
      closeSync(descriptor);
      onEnd(bytes);
    });
  });
}

export class SmallFileReader {
  private readonly borrowedBuffer = new Uint8Array(MAX_BORROWED_BYTES);
  /** One for each asynchronous read that may still start. They are allocated on first use. */
  private readonly freeBuffers: (Uint8Array | undefined)[] = new Array(MAX_CONCURRENT_READS).fill(undefined);
  private readonly queue: ((buffer: Uint8Array) => void)[] = [];
  /** How many more of the recent synchronous reads were slow than fast. */
  private slowReadCount = 0;
  private deferredCount = 0;

  /**
   * `use` gets undefined for anything but a readable, small, regular file: a symbolic link is not followed, and a
   * positional read fails on a FIFO.
   */
  borrowFile<Result>(path: string | Buffer, use: BytesUser<Result>): Result | Promise<Result> {
    const isSlow = this.slowReadCount >= SLOW_READ_COUNT;
    if (!isSlow || ++this.deferredCount % PROBE_INTERVAL === 0) return use(this.readSynchronously(path));
    return new Promise((resolve, reject) => {
      const startRead = (buffer: Uint8Array): void =>
        readAsynchronously(path, buffer, (bytes) => {
          try {
            resolve(use(bytes));
          } catch (error) {
            reject(error);
          }
          const startNext = this.queue.shift();
          if (startNext) startNext(buffer);
          else this.freeBuffers.push(buffer);
        });
      if (this.freeBuffers.length === 0) this.queue.push(startRead);
      else startRead(this.freeBuffers.pop() ?? new Uint8Array(MAX_READ_BYTES));
    });
  }

  private readSynchronously(path: string | Buffer): Uint8Array | undefined {
    const buffer = this.borrowedBuffer;
    let descriptor: number | undefined;
    try {
      const startTime = performance.now();
      descriptor = openSync(path, OPEN_FLAGS);
      const size = readSync(descriptor, buffer, 0, buffer.length, 0);
      const isSlow = performance.now() - startTime > SLOW_READ_MS + size * ALLOWED_MS_PER_BYTE;
      this.slowReadCount = Math.max(0, Math.min(this.slowReadCount + (isSlow ? 1 : -1), 2 * SLOW_READ_COUNT));
      return finishRead(descriptor, buffer, size);
    } catch {
      return undefined;
    } finally {
      if (descriptor !== undefined) closeSync(descriptor);
    }
  }
}
