import { closeSync, constants, fstatSync, openSync, read, readSync, type Stats, statSync } from "node:fs";
import type { Readable } from "node:stream";
import { promisify } from "node:util";
import { catchValidationError, ReceiptHashError } from "../core/errors.ts";
import { CorruptFileError, SystemResourceError } from "../core/read-errors.ts";
import { toFileSystemPath } from "./file-names.ts";

export const STANDARD_INPUT = "-";
export const CHUNK_SIZE = 1024 * 1024;
/** Small enough that the bytes are still in the processor's cache when they are used. */
export const SYNC_READ_SIZE = 256 * 1024;

/** Node's message for a failed call, without its code and the call's name. */
export function getErrorCause(error: unknown): string {
  const { message } = error as Error;
  return /^E[A-Z]+: ([^,]+)/.exec(message)?.[1] ?? message;
}

/** Whether an error is caused by the disk, memory or file descriptor limit, and not by the file. */
export function isSystemResourceError(error: unknown): boolean {
  const { code = "" } = error as NodeJS.ErrnoException;
  return (
    error instanceof SystemResourceError ||
    ["EMFILE", "ENFILE", "ENOMEM", "ENOSPC", "EDQUOT", "EIO", "ESTALE"].includes(code)
  );
}

export function createFileError(path: string, error: unknown, verb = "read"): ReceiptHashError {
  if (error instanceof ReceiptHashError) return error;
  const [reason, options] = [`cannot ${verb} ${path}: ${getErrorCause(error)}`, { cause: error }];
  return isSystemResourceError(error)
    ? new SystemResourceError(reason, options)
    : new ReceiptHashError("unreadable", reason, {}, options);
}

/** Runs a file operation, and names the path if it fails. */
export function runFileOperation<Result>(path: string, operation: () => Result, verb?: string): Result {
  try {
    return operation();
  } catch (error) {
    throw createFileError(path, error, verb);
  }
}

/** Reads the next chunk while the caller works on this one. With a new buffer for each, hashing takes 80% longer. */
async function* readAhead(descriptor: number): AsyncGenerator<Buffer> {
  const readInto = (buffer: Buffer): Promise<{ bytesRead: number; buffer: Buffer }> => {
    const pendingRead = promisify(read)(descriptor, buffer, 0, buffer.length, null);
    pendingRead.catch(() => {}); // It is awaited later, and must not count as unhandled until then.
    return pendingRead;
  };
  let spare: Buffer = Buffer.allocUnsafeSlow(CHUNK_SIZE);
  let next = readInto(Buffer.allocUnsafeSlow(CHUNK_SIZE));
  try {
    for (let chunk = await next; chunk.bytesRead > 0; chunk = await next) {
      next = readInto(spare);
      spare = chunk.buffer;
      yield spare.subarray(0, chunk.bytesRead);
    }
  } finally {
    await Promise.allSettled([next]);
  }
}

function* readChunksSync(descriptor: number, size: number): Generator<Buffer> {
  const buffer = Buffer.allocUnsafe(Math.min(Math.max(size, 1024), SYNC_READ_SIZE));
  for (let bytesRead = readSync(descriptor, buffer); bytesRead > 0; bytesRead = readSync(descriptor, buffer))
    yield buffer.subarray(0, bytesRead);
}

/** A pipe can stall indefinitely, so it is read as an abortable stream. */
async function* readPipeChunks(stream: Readable, signal: AbortSignal | undefined): AsyncGenerator<Buffer> {
  try {
    yield* signal ? (await import("node:stream")).addAbortSignal(signal, stream) : stream;
  } catch (error) {
    throw signal?.aborted ? signal.reason : error;
  }
}

export interface FileReadOptions {
  signal?: AbortSignal | undefined;
  /** The file's size when it was listed. By default, that when it is opened. */
  size?: number | undefined;
  /** Blocks the calling thread on a large file, or on a pipe on standard input. */
  isBlocking?: boolean;
}

/** Reads `path` with double buffering. A chunk is valid until the next iteration. */
export async function* readFileChunks(path: string, options: FileReadOptions = {}): AsyncGenerator<Buffer> {
  const { signal, size, isBlocking } = options;
  let descriptor: number | undefined;
  try {
    if (statSync(toFileSystemPath(path)).isFIFO()) {
      const { Socket } = await import("node:net");
      const fd = openSync(toFileSystemPath(path), constants.O_RDONLY | constants.O_NONBLOCK);
      return yield* readPipeChunks(new Socket({ fd, writable: false }), signal);
    }
    descriptor = openSync(toFileSystemPath(path), "r");
    const stats = fstatSync(descriptor);
    // For a small file, a trip to the thread pool would take longer than the read.
    const isSync = stats.isFile() && (isBlocking || stats.size < CHUNK_SIZE);
    let totalBytes = 0;
    for await (const chunk of isSync ? readChunksSync(descriptor, stats.size) : readAhead(descriptor)) {
      totalBytes += chunk.length;
      yield chunk;
    }
    // Files under /sys claim a size that they do not have, and keep it.
    if (totalBytes < (size ?? stats.size) && fstatSync(descriptor).size !== (size ?? stats.size))
      throw createFileTruncatedError(path);
  } catch (error) {
    throw signal?.aborted ? error : createFileError(path, error);
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

export function createFileTruncatedError(path?: string): CorruptFileError {
  return new CorruptFileError(`${path ?? "it"} became shorter while it was being read`);
}

async function* readStandardInput({ signal, isBlocking }: FileReadOptions): AsyncGenerator<Uint8Array> {
  try {
    const stats = fstatSync(0);
    try {
      // On a pipe, this takes a fifth less time than a stream.
      if (isBlocking && (stats.isFIFO() || stats.isSocket())) return yield* readChunksSync(0, SYNC_READ_SIZE);
    } catch {
      // Another process made the pipe non-blocking. The stream reads the rest, or reports the error.
    }
    // Node's own stream is slower on a file, and treats a directory as empty input.
    yield* stats.isFile() || stats.isDirectory() ? readAhead(0) : readPipeChunks(process.stdin, signal);
    if (stats.isFile() && fstatSync(0).size < stats.size) throw createFileTruncatedError("standard input");
  } catch (error) {
    throw signal?.aborted ? error : createFileError("standard input", error);
  }
}

/** Returns undefined for standard input, and throws if the file does not exist. */
export function getInputStats(name: string): Stats | undefined {
  return name === STANDARD_INPUT ? undefined : runFileOperation(name, () => statSync(toFileSystemPath(name)));
}

/** The same, but undefined if `stat` fails. The cause is reported when the path is opened. */
export function tryGetStats(name: string): Stats | undefined {
  return catchValidationError(() => getInputStats(name));
}

/** Reads a file or standard input. A chunk is valid until the next iteration. */
export function readInputChunks(name: string, options: FileReadOptions = {}): AsyncGenerator<Uint8Array> {
  return name === STANDARD_INPUT ? readStandardInput(options) : readFileChunks(name, options);
}
