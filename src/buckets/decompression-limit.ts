// Limits on decompression bombs.
import { formatNumber } from "../core/display.ts";
import { CorruptFileError } from "../core/read-errors.ts";

const MAX_LAYER_COUNT = 8;
const BASE_BUDGET_BYTES = 64 * 1024 * 1024;
/** Deflate expands by at most 1,032 times, and the files of a .tar.gz count twice, so one layer always fits. */
const MAX_EXPANSION_RATIO = 2500;

/** Aborts the whole stored file, not only one entry in it. */
export class DecompressionLimitError extends CorruptFileError {}

/** The number of bytes that one stored file may still expand to, over all its layers. */
export class DecompressionLimit {
  private remainingBytes = BASE_BUDGET_BYTES;

  addStoredBytes(byteCount: number): void {
    this.remainingBytes += MAX_EXPANSION_RATIO * byteCount;
  }

  addExpandedBytes(byteCount: number): void {
    this.remainingBytes -= byteCount;
    if (this.remainingBytes < 0)
      throw new DecompressionLimitError(
        `the file expands to more than the limit of ${formatNumber(MAX_EXPANSION_RATIO)} times its size, plus 64 MiB`,
      );
  }

  /** Returns the depth inside one more layer. */
  enterLayer(depth: number): number {
    if (depth === MAX_LAYER_COUNT)
      throw new DecompressionLimitError(
        `the file has more than the limit of ${MAX_LAYER_COUNT} layers of gzip, tar and zip`,
      );
    return depth + 1;
  }
}
