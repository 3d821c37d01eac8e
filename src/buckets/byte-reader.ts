import { concatBytes, EMPTY_BYTES, isBytes } from "../core/bytes.ts";
import type { FileBytes } from "./platform.ts";

/** Reads chunks with lookahead and pushback. Leaving a loop over it does not close it. */
export class ByteReader implements AsyncIterable<Uint8Array> {
  private readonly iterator: AsyncIterator<Uint8Array> | Iterator<Uint8Array>;
  private readonly onChunk: ((chunk: Uint8Array) => void) | undefined;
  private buffered: Uint8Array = EMPTY_BYTES;

  /** `onChunk` is called once for each chunk of `file`, when it is first read. */
  constructor(file: FileBytes, onChunk?: (chunk: Uint8Array) => void) {
    const chunks = isBytes(file) ? [file] : file;
    this.iterator = Symbol.asyncIterator in chunks ? chunks[Symbol.asyncIterator]() : chunks[Symbol.iterator]();
    this.onChunk = onChunk;
  }

  /** Returns a non-empty chunk, or undefined at the end of the file. */
  async readChunk(): Promise<Uint8Array | undefined> {
    let chunk = this.buffered;
    this.buffered = EMPTY_BYTES;
    while (chunk.length === 0) {
      const next = await this.iterator.next();
      if (next.done) return undefined;
      chunk = next.value;
      this.onChunk?.(chunk);
    }
    return chunk;
  }

  /** Pushes back a suffix of the last chunk. */
  unread(bytes: Uint8Array): void {
    this.buffered = bytes;
  }

  /** Returns at least `length` bytes, or all that remain, without consuming them. */
  async peek(length: number): Promise<Uint8Array> {
    let head = (await this.readChunk()) ?? EMPTY_BYTES;
    while (head.length < length) {
      // The next read invalidates the chunk.
      head = new Uint8Array(head);
      const next = await this.readChunk();
      if (!next) break;
      head = concatBytes([head, next]);
    }
    this.buffered = head;
    return head;
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Uint8Array> {
    for (let chunk = await this.readChunk(); chunk; chunk = await this.readChunk()) yield chunk;
  }

  async close(): Promise<void> {
    await this.iterator.return?.();
  }
}
