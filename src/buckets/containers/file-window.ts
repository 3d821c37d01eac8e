import { CorruptFileError } from "../../core/read-errors.ts";
import type { Platform, RandomAccessFile } from "../platform.ts";

const WINDOW_SIZE = 64 * 1024;

/** Buffers reads of a file, so that a scan over small headers needs few system calls. */
export class FileWindow {
  private bytes: Uint8Array = new Uint8Array();
  private view = new DataView(this.bytes.buffer);
  private start = 0;
  private readonly file: RandomAccessFile;
  private readonly platform: Platform;

  constructor(file: RandomAccessFile, platform: Platform) {
    this.file = file;
    this.platform = platform;
  }

  /** Buffers a range of the file, and returns the index of its first byte in `bytes`. */
  private load(offset: number, length: number): number {
    if (offset < this.start || offset + length > this.start + this.bytes.length) {
      const { handle, size } = this.file;
      if (offset < 0 || offset + length > size)
        throw new CorruptFileError(`the container is truncated: it has ${size} bytes, and needs ${offset + length}`);
      this.bytes = this.platform.readAt(handle, offset, Math.min(Math.max(length, WINDOW_SIZE), size - offset));
      this.view = new DataView(this.bytes.buffer, this.bytes.byteOffset, this.bytes.length);
      this.start = offset;
    }
    return offset - this.start;
  }

  readBytes(offset: number, length: number): Uint8Array {
    const index = this.load(offset, length);
    return this.bytes.subarray(index, index + length);
  }

  /** Reads an unsigned little-endian integer. */
  readInteger(offset: number, byteCount: 2 | 4 | 8): number {
    const index = this.load(offset, byteCount);
    if (byteCount === 2) return this.view.getUint16(index, true);
    return byteCount === 4 ? this.view.getUint32(index, true) : Number(this.view.getBigUint64(index, true));
  }
}
