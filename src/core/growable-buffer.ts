import { EMPTY_BYTES } from "./bytes.ts";

/** Accumulates copies of chunks in one array, which grows by doubling. */
export class GrowableBuffer {
  length = 0;
  private bytes: Uint8Array = EMPTY_BYTES;

  append(chunk: Uint8Array): void {
    const length = this.length + chunk.length;
    if (length > this.bytes.length) {
      const grown = new Uint8Array(Math.max(2 * this.bytes.length, length));
      grown.set(this.bytes);
      this.bytes = grown;
    }
    this.bytes.set(chunk, this.length);
    this.length = length;
  }

  /** Returns the content, which the caller then owns, and continues in `nextStorage`. */
  take(nextStorage: Uint8Array = EMPTY_BYTES): Uint8Array {
    const content = this.bytes.subarray(0, this.length);
    this.bytes = nextStorage;
    this.length = 0;
    return content;
  }
}
