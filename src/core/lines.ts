import { concatBytes } from "./bytes.ts";
import { LF } from "./characters.ts";

/** Splits a byte stream at line feeds, in time linear in its length. Lines exclude the LF, and keep any CR. */
export class LineSplitter {
  /** The length of the unterminated line so far, for callers that limit it. */
  pendingBytes = 0;
  private pendingChunks: Uint8Array[] = [];

  /** Returns the lines that `chunk` completes. They may be views of `chunk`; the unterminated rest is copied. */
  push(chunk: Uint8Array): Uint8Array[] {
    const lines: Uint8Array[] = [];
    let start = 0;
    for (let end = chunk.indexOf(LF); end >= 0; end = chunk.indexOf(LF, start)) {
      const line = chunk.subarray(start, end);
      lines.push(this.pendingBytes > 0 ? concatBytes([this.takeRemainder(), line]) : line);
      start = end + 1;
    }
    if (start < chunk.length) this.pendingChunks.push(new Uint8Array(chunk.subarray(start)));
    this.pendingBytes += chunk.length - start;
    return lines;
  }

  /** Removes and returns the bytes after the last line feed. */
  takeRemainder(): Uint8Array {
    this.pendingBytes = 0;
    return concatBytes(this.pendingChunks.splice(0));
  }
}
