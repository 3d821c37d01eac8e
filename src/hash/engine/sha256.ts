// SHA-256 as the last stage of a pipeline: its interfaces, and the host's implementation.
import type * as NodeCrypto from "node:crypto";
import type { Stage } from "../../core/stage.ts";

export interface Sha256 extends Stage {
  /** The digest, once the last chunk is written. */
  readonly hex: string;
}

export const SHA256_BLOCK_SIZE = 64;

export interface Sha256State {
  /** The intermediate hash value of FIPS 180-4, after the complete blocks. */
  words: Int32Array;
  totalBytes: number;
  /** The last `totalBytes % 64` bytes. */
  partialBlock: Uint8Array;
}

export interface PortableSha256 extends Sha256 {
  exportState(): Sha256State;
  importState(state: Sha256State): void;
}

/** node:crypto takes less than 2 GiB at a time. */
const MAX_UPDATE_BYTES = 2 ** 30;

// Creating a Hash object costs more than hashing a kilobyte, so short content goes to the host in one call. For that,
// a salt is buffered and concatenated with the content.
const MAX_BUFFERED_SALT_BYTES = 64;
const MAX_CONCATENATED_BYTES = 32 * 1024;
let concatBuffer: Uint8Array | undefined;

/** The result is valid until the next call. Allocating it would add a third to a salted hash of 3 kB. */
function concatInPlace(first: Uint8Array, second: Uint8Array): Uint8Array {
  concatBuffer ??= new Uint8Array(MAX_BUFFERED_SALT_BYTES + MAX_CONCATENATED_BYTES);
  concatBuffer.set(first);
  concatBuffer.set(second, first.length);
  return concatBuffer.subarray(0, first.length + second.length);
}

export class HostSha256 implements Sha256 {
  hex = "";
  private readonly crypto: typeof NodeCrypto;
  private prefix: Uint8Array | undefined;
  private state: NodeCrypto.Hash | undefined;

  constructor(crypto: typeof NodeCrypto) {
    this.crypto = crypto;
  }

  write(chunk: Uint8Array, isLast: boolean): void {
    const { prefix } = this;
    if (!this.state) {
      if (isLast && chunk.length <= (prefix ? MAX_CONCATENATED_BYTES : MAX_UPDATE_BYTES)) {
        this.hex = this.crypto.hash("sha256", prefix ? concatInPlace(prefix, chunk) : chunk);
        return;
      }
      if (!prefix && chunk.length <= MAX_BUFFERED_SALT_BYTES) {
        this.prefix = new Uint8Array(chunk);
        return;
      }
      this.state = this.crypto.createHash("sha256");
      if (prefix) this.state.update(prefix);
    }
    let remaining = chunk;
    for (; remaining.length > MAX_UPDATE_BYTES; remaining = remaining.subarray(MAX_UPDATE_BYTES)) {
      this.state.update(remaining.subarray(0, MAX_UPDATE_BYTES));
    }
    this.state.update(remaining);
    if (isLast) this.hex = this.state.digest("hex");
  }
}

/** Chooses the hash at the first write, when the size may be known. */
export class SizeDispatchedSha256 implements Sha256 {
  private readonly createDelegate: (size: number) => Sha256;
  private delegate: Sha256 | undefined;

  constructor(createDelegate: (size: number) => Sha256) {
    this.createDelegate = createDelegate;
  }

  get hex(): string {
    return this.delegate?.hex ?? "";
  }

  write(chunk: Uint8Array, isLast: boolean): void {
    this.delegate ??= this.createDelegate(isLast ? chunk.length : Number.POSITIVE_INFINITY);
    this.delegate.write(chunk, isLast);
  }
}
