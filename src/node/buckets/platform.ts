// The Platform on Node. A file's handle is its descriptor, which all threads share.
import { closeSync, fstatSync, mkdtempSync, openSync, readSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { constants, crc32, createGunzip, gunzipSync } from "node:zlib";
import type { ByteReader } from "../../buckets/byte-reader.ts";
import { CHUNK_SIZE, type Platform, type RandomAccessFile, type Spool } from "../../buckets/platform.ts";
import { CorruptFileError, SystemResourceError } from "../../core/read-errors.ts";
import { toFileSystemPath } from "../file-names.ts";
import { createFileTruncatedError, getErrorCause, runFileOperation } from "../files.ts";

const EXPECTED_EXPANSION_RATIO = 4;

export function openRandomAccessFile(path: string): RandomAccessFile {
  const handle = runFileOperation(path, () => openSync(toFileSystemPath(path), "r"));
  return { handle, size: fstatSync(handle).size, close: () => closeSync(handle) };
}

/** A Buffer's `subarray` is written in JavaScript, and is several times slower. */
const toPlainArray = ({ buffer, byteOffset, length }: Buffer): Uint8Array => new Uint8Array(buffer, byteOffset, length);

function readAt(descriptor: unknown, offset: number, length: number): Uint8Array {
  const bytes = toPlainArray(Buffer.allocUnsafe(length));
  for (let filled = 0; filled < length; ) {
    const bytesRead = runFileOperation("the container", () =>
      readSync(descriptor as number, bytes, filled, length - filled, offset + filled),
    );
    if (bytesRead === 0) throw createFileTruncatedError("the container");
    filled += bytesRead;
  }
  return bytes;
}

function runSpoolOperation<Result>(operation: () => Result): Result {
  try {
    return operation();
  } catch (cause) {
    const message = `cannot use the temporary directory ${tmpdir()} (set TMPDIR to another): ${getErrorCause(cause)}`;
    throw new SystemResourceError(message, { cause });
  }
}

function createSpool(): Spool {
  const directory = runSpoolOperation(() => mkdtempSync(join(tmpdir(), "receipt-hash-")));
  const handle = runSpoolOperation(() => openSync(join(directory, "spool"), "w+", 0o600));
  const removeDirectory = (): void => rmSync(directory, { recursive: true, force: true });
  // Unlinking the open file leaves nothing behind, even if the process is killed.
  if (process.platform !== "win32") removeDirectory();
  const close = (): void => {
    closeSync(handle);
    removeDirectory();
  };
  return {
    write: (chunk) => runSpoolOperation(() => writeFileSync(handle, chunk)),
    finish: () => ({ handle, size: fstatSync(handle).size, close }),
  };
}

/** zlib continues from member to member, and stops at a zero byte. `bytesWritten` shows where it stopped. */
async function* gunzip(input: ByteReader): AsyncGenerator<Uint8Array> {
  const stream = createGunzip({ chunkSize: CHUNK_SIZE });
  const writeInput = async (): Promise<void> => {
    let inputBytes = 0;
    for await (const chunk of input) {
      await new Promise((resolve) => stream.write(chunk, resolve));
      inputBytes += chunk.length;
      if (stream.destroyed && !stream.readableEnded) return;
      if (inputBytes === stream.bytesWritten) continue;
      input.unread(chunk.subarray(stream.bytesWritten - inputBytes));
      break;
    }
    stream.end();
  };
  const pendingWrite = writeInput().catch((error) => stream.destroy(error));
  try {
    yield* stream;
    await pendingWrite;
  } catch (cause) {
    if (!String((cause as NodeJS.ErrnoException)?.code).startsWith("Z_")) throw cause;
    throw new CorruptFileError(`the compressed data is corrupt: ${getErrorCause(cause)}`, { cause });
  }
}

function gunzipBuffer(compressed: Uint8Array, maxBytes: number): Uint8Array | undefined {
  try {
    // The output then usually fits in one chunk, which for a small file comes from Buffer's pool.
    const chunkSize = Math.min(maxBytes, EXPECTED_EXPANSION_RATIO * compressed.length) + constants.Z_MIN_CHUNK;
    const result = gunzipSync(compressed, { info: true, maxOutputLength: maxBytes || 1, chunkSize });
    const { buffer, engine } = result as unknown as { buffer: Buffer; engine: { bytesWritten: number } };
    return engine.bytesWritten === compressed.length ? toPlainArray(buffer) : undefined;
  } catch {
    return undefined;
  }
}

export const NODE_PLATFORM: Platform = {
  Memory: SharedArrayBuffer,
  // Buffer's search calls the C library, and is many times faster than a typed array's.
  find: (bytes, needle, from) => Buffer.prototype.indexOf.call(bytes, needle, from),
  crc32,
  readAt,
  createSpool,
  gunzip,
  gunzipBuffer,
};
