// An append-only store for the parts of a large JSON object that wait for its keys to be sorted.
import type * as NodeFs from "node:fs";
import { SystemResourceError } from "../core/read-errors.ts";
import { getHostCapabilities } from "./engine/host.ts";

const BLOCK_SIZE = 1024 * 1024;
/** Later blocks go to a temporary file, where the runtime has one. */
const MEMORY_BLOCK_COUNT = 48;
/** The limit on an object that must stay in memory, unless the caller sets `maxBufferedBytes`. */
const DEFAULT_MEMORY_LIMIT = 1024 * 1024 * 1024;
/** A Worker's isolate is killed at 128 MB. */
const WORKERS_MEMORY_LIMIT = 48 * 1024 * 1024;

/** Closes the file of a hasher that was abandoned. */
let fileRegistry: FinalizationRegistry<() => void> | undefined;

function canOpenFiles(): boolean {
  const { nodeCrypto, DigestStream } = getHostCapabilities();
  return nodeCrypto !== undefined && !DigestStream;
}

export function getDefaultMemoryLimit(): number {
  return getHostCapabilities().DigestStream ? WORKERS_MEMORY_LIMIT : DEFAULT_MEMORY_LIMIT;
}

/** A Buffer where there is one, because its `indexOf` is ten times faster. */
export function allocateBytes(length: number): Uint8Array {
  return getHostCapabilities().nodeBuffer?.Buffer.allocUnsafeSlow(length) ?? new Uint8Array(length);
}

/** An unlinked file that only this process can read. The system frees it on `close`, or when the process ends. */
class TemporaryFile {
  private readonly fs: typeof NodeFs = process.getBuiltinModule("node:fs");
  private readonly directory = process.getBuiltinModule("node:os").tmpdir();
  private readonly descriptor: number;

  constructor() {
    const { fs } = this;
    const path = `${this.directory}/receipt-hash-${crypto.randomUUID()}`;
    const descriptor = fs.openSync(path, "wx+", 0o600);
    fs.unlinkSync(path);
    this.descriptor = descriptor;
    fileRegistry ??= new FinalizationRegistry((close) => close());
    fileRegistry.register(this, fs.closeSync.bind(undefined, descriptor), this);
  }

  transfer(method: "readSync" | "writeSync", bytes: Uint8Array, position: number): void {
    const transferPart = this.fs[method] as typeof NodeFs.readSync;
    try {
      for (let offset = 0; offset < bytes.length; ) {
        const count = transferPart(this.descriptor, bytes, offset, bytes.length - offset, position + offset);
        if (count === 0) throw new Error("the file was truncated");
        offset += count;
      }
    } catch (cause) {
      const reason = `cannot buffer a large JSON object in ${this.directory}: ${(cause as Error).message}; set TMPDIR to a directory with enough space`;
      throw new SystemResourceError(reason, { cause });
    }
  }

  close(): void {
    fileRegistry?.unregister(this);
    this.fs.closeSync(this.descriptor);
  }
}

function tryOpenTemporaryFile(): TemporaryFile | undefined {
  try {
    return canOpenFiles() ? new TemporaryFile() : undefined;
  } catch {
    // The file system is read-only, or access is denied. The object stays in memory.
    return undefined;
  }
}

export class SpillStore {
  size = 0;
  /** With a file, the block after the first MEMORY_BLOCK_COUNT is reused as the write buffer. */
  private readonly blocks: Uint8Array[] = [];
  private file: TemporaryFile | undefined;

  get usesFile(): boolean {
    return this.file !== undefined;
  }

  append(chunk: Uint8Array): void {
    for (let offset = 0; offset < chunk.length; ) {
      const blockOffset = this.size % BLOCK_SIZE;
      if (this.size === MEMORY_BLOCK_COUNT * BLOCK_SIZE) this.file = tryOpenTemporaryFile();
      const block = this.getBlock(this.size);
      const part = chunk.subarray(offset, offset + BLOCK_SIZE - blockOffset);
      block.set(part, blockOffset);
      offset += part.length;
      this.size += part.length;
      if (this.size % BLOCK_SIZE === 0) this.file?.transfer("writeSync", block, toFilePosition(this.size - BLOCK_SIZE));
    }
  }

  /** Returns `length` bytes from `position`, in `buffer` unless one block in memory has them all. */
  read(position: number, length: number, buffer: Uint8Array): Uint8Array {
    for (let offset = 0; offset < length; ) {
      const start = position + offset;
      const blockOffset = start % BLOCK_SIZE;
      const count = Math.min(length - offset, BLOCK_SIZE - blockOffset);
      if (this.file && toFilePosition(start) >= 0 && start - blockOffset + BLOCK_SIZE <= this.size) {
        this.file.transfer("readSync", buffer.subarray(offset, offset + count), toFilePosition(start));
      } else {
        const part = this.getBlock(start).subarray(blockOffset, blockOffset + count);
        if (count === length) return part;
        buffer.set(part, offset);
      }
      offset += count;
    }
    return buffer.subarray(0, length);
  }

  /** Empties the store. Its memory is kept for the next object. */
  clear(): void {
    this.file?.close();
    this.file = undefined;
    this.size = 0;
  }

  private getBlock(position: number): Uint8Array {
    const index = Math.min(
      Math.floor(position / BLOCK_SIZE),
      this.file ? MEMORY_BLOCK_COUNT : Number.POSITIVE_INFINITY,
    );
    this.blocks[index] ??= allocateBytes(BLOCK_SIZE);
    return this.blocks[index];
  }
}

function toFilePosition(position: number): number {
  return position - MEMORY_BLOCK_COUNT * BLOCK_SIZE;
}
