// SHA-256 that a host offers only through promises, for asynchronous callers.
//
// The host needs its own copy of the bytes. Reusing buffers makes a stream 1.2 times as fast on workerd, and twice as
// fast in Chromium.
import { bytesToHex } from "@noble/hashes/utils.js";
import { EMPTY_BYTES } from "../../core/bytes.ts";
import { TimeSlicer } from "../../core/event-loop.ts";
import type { AsyncSha256 } from "../../core/stage.ts";
import type { DigestStream } from "./host.ts";
import type { Sha256 } from "./sha256.ts";

type Bytes = Uint8Array<ArrayBuffer>;

// Below these sizes, WebAssembly is faster than the host. docs/benchmarks.md has the measurement.
const MIN_DIGEST_STREAM_BYTES = 12 * 1024;
const MIN_SUBTLE_BYTES = 4 * 1024;

async function resolveHex(digest: Promise<ArrayBuffer>): Promise<string> {
  return bytesToHex(new Uint8Array(await digest));
}

const BLOCK_SIZE = 64 * 1024;
const MAX_IDLE_BLOCKS = 32;
const idleBlocks: Bytes[] = [];

/** For Workers. Chunks are coalesced into blocks, so that no stream is opened for short content. */
export class DigestStreamSha256 implements AsyncSha256 {
  drained: Promise<unknown> | undefined;
  hex: string | Promise<string> = "";
  private readonly open: () => DigestStream;
  private readonly fallback: Sha256;
  private connection: { stream: DigestStream; writer: WritableStreamDefaultWriter<Uint8Array> } | undefined;
  private block: Bytes | undefined;
  private size = 0;

  constructor(open: () => DigestStream, fallback: Sha256) {
    this.open = open;
    this.fallback = fallback;
  }

  write(chunk: Uint8Array, isLast: boolean): void {
    if (isLast && !this.connection && this.size + chunk.length < MIN_DIGEST_STREAM_BYTES) {
      this.fallback.write(this.block?.subarray(0, this.size) ?? EMPTY_BYTES, false);
      this.fallback.write(chunk, true);
      this.hex = this.fallback.hex;
      return;
    }
    for (let offset = 0; offset < chunk.length; ) {
      const part = chunk.subarray(offset, offset + BLOCK_SIZE - this.size);
      this.block ??= idleBlocks.pop() ?? new Uint8Array(BLOCK_SIZE);
      this.block.set(part, this.size);
      this.size += part.length;
      offset += part.length;
      if (this.size === BLOCK_SIZE) this.sendBlock();
    }
    if (!isLast) return;
    const { stream, writer } = this.sendBlock();
    this.hex = writer.close().then(() => resolveHex(stream.digest));
  }

  private sendBlock(): NonNullable<typeof this.connection> {
    if (!this.connection) {
      const stream = this.open();
      this.connection = { stream, writer: stream.getWriter() };
    }
    const { block } = this;
    const reuse = (): unknown => block && idleBlocks.length < MAX_IDLE_BLOCKS && idleBlocks.push(block);
    if (block) this.drained = this.connection.writer.write(block.subarray(0, this.size)).then(reuse);
    this.block = undefined;
    this.size = 0;
    return this.connection;
  }
}

const MAX_BUFFERED_BYTES = 32 * 1024 * 1024;
const MAX_IDLE_BUFFER_BYTES = 8 * 1024 * 1024;
let idleBuffer: Bytes = EMPTY_BYTES;

/** For browsers, whose hash takes the content only in one piece. Content too large to buffer goes to `fallback`. */
export class SubtleSha256 implements AsyncSha256 {
  drained: Promise<void> | undefined;
  hex: string | Promise<string> = "";
  private readonly fallback: Sha256;
  private buffer: Bytes | undefined = idleBuffer;
  private size = 0;
  /** What `fallback` has yet to hash, after the buffer overflowed. */
  private readonly backlog: Uint8Array[] = [];

  constructor(fallback: Sha256) {
    this.fallback = fallback;
    idleBuffer = EMPTY_BYTES;
  }

  write(chunk: Uint8Array, isLast: boolean): void {
    const size = this.size + chunk.length;
    if (this.buffer && size > MAX_BUFFERED_BYTES) {
      for (let offset = 0; offset < this.size; offset += BLOCK_SIZE)
        this.backlog.push(this.buffer.subarray(offset, Math.min(offset + BLOCK_SIZE, this.size)));
      this.buffer = undefined;
      this.drained = this.hashBacklog();
    } else if (this.buffer && isLast && size < MIN_SUBTLE_BYTES) {
      this.fallback.write(this.release(this.buffer), false);
    }
    if (!this.buffer) {
      this.writeToFallback(chunk, isLast);
      return;
    }
    if (size > this.buffer.length) {
      const larger = new Uint8Array(Math.min(4 * size, MAX_BUFFERED_BYTES));
      larger.set(this.buffer.subarray(0, this.size));
      this.buffer = larger;
    }
    this.buffer.set(chunk, this.size);
    this.size = size;
    // WebCrypto copies its input before it returns.
    if (isLast) this.hex = resolveHex(crypto.subtle.digest("SHA-256", this.release(this.buffer)));
  }

  private writeToFallback(chunk: Uint8Array, isLast: boolean): void {
    if (this.backlog.length === 0) {
      this.fallback.write(chunk, isLast);
      this.hex = this.fallback.hex;
      return;
    }
    this.backlog.push(new Uint8Array(chunk));
    if (!isLast) return;
    this.hex = (this.drained as Promise<void>).then(() => {
      this.fallback.write(EMPTY_BYTES, true);
      return this.fallback.hex;
    });
  }

  private async hashBacklog(): Promise<void> {
    const slicer = new TimeSlicer();
    for (let block = this.backlog.shift(); block; block = this.backlog.shift()) {
      this.fallback.write(block, false);
      await slicer.addWork(block.length);
    }
  }

  /** Returns the content so far, which is valid until another instance is created. */
  private release(buffer: Bytes): Bytes {
    if (buffer.length <= MAX_IDLE_BUFFER_BYTES) idleBuffer = buffer;
    this.buffer = undefined;
    return buffer.subarray(0, this.size);
  }
}
