// Hashes a batch of files, on any thread. Reads are synchronous: for a small file, a round trip to Node's thread pool
// takes longer than the read and the hash together.
import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import type { Digest } from "../../core/digest.ts";
import { ReceiptHashError } from "../../core/errors.ts";
import { TimeSlicer } from "../../core/event-loop.ts";
import { type HashConfig, startPipeline } from "../../hash/config.ts";
import { createSha256 } from "../../hash/engine/dispatch.ts";
import { computeDigest } from "../../hash/hash.ts";
import { toFileSystemPath } from "../file-names.ts";
import { createFileError, createFileTruncatedError, SYNC_READ_SIZE } from "../files.ts";

/** In columns, which are cloned to another thread faster than objects. */
export interface FileBatch {
  names: string[];
  configs: HashConfig[];
  /** Whether a regular file of SYNC_READ_SIZE or more is skipped, so that the caller can schedule it by its size. */
  skipsLargeFiles: boolean;
}

/** A digest, the size of a skipped file, or an error as data. */
export type FileResult = Digest | number | Pick<ReceiptHashError, "code" | "reason" | "offset" | "pointer">;

/** Its content is never used after an `await`, so concurrent batches can share it. */
let readBuffer: Buffer | undefined;

/** Returns less than SYNC_READ_SIZE only at the end of the file. */
function readChunk(descriptor: number): Uint8Array {
  readBuffer ??= Buffer.allocUnsafeSlow(SYNC_READ_SIZE);
  let length = 0;
  for (let count = -1; count !== 0 && length < SYNC_READ_SIZE; length += count)
    count = readSync(descriptor, readBuffer, length, SYNC_READ_SIZE - length, null);
  return new Uint8Array(readBuffer.buffer, 0, length);
}

export async function hashFileBatch(
  { names, configs, skipsLargeFiles }: FileBatch,
  onProgress?: (byteCount: number) => void,
): Promise<FileResult[]> {
  // The calling thread must keep dispatching to the workers.
  const slicer = new TimeSlicer();

  async function hashLargeFile(descriptor: number, chunk: Uint8Array, index: number): Promise<FileResult> {
    const stats = fstatSync(descriptor);
    // A pipe cannot be read again.
    if (skipsLargeFiles && stats.isFile()) return stats.size;
    const sha256 = createSha256(configs[index].engine);
    const pipeline = startPipeline(configs[index], sha256);
    for (; chunk.length === SYNC_READ_SIZE; chunk = readChunk(descriptor)) {
      pipeline.write(chunk, false);
      onProgress?.(SYNC_READ_SIZE);
      await slicer.addWork(SYNC_READ_SIZE);
    }
    pipeline.write(chunk, true);
    if (fstatSync(descriptor).size < stats.size) throw createFileTruncatedError(names[index]);
    return `sha256:${sha256.hex}`;
  }

  const results: FileResult[] = [];
  for (let index = 0; index < names.length; index++) {
    let descriptor: number | undefined;
    try {
      descriptor = openSync(toFileSystemPath(names[index]), "r");
      const chunk = readChunk(descriptor);
      const isSmall = chunk.length < SYNC_READ_SIZE;
      results.push(isSmall ? computeDigest(chunk, configs[index]) : await hashLargeFile(descriptor, chunk, index));
    } catch (error) {
      if (!(error instanceof ReceiptHashError) && !(error as NodeJS.ErrnoException).syscall) throw error;
      const { code, reason, offset, pointer } = createFileError(names[index], error);
      results.push({ code, reason, offset, pointer });
    } finally {
      if (descriptor !== undefined) closeSync(descriptor);
    }
  }
  return results;
}
