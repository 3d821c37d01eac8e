import type { Stage } from "../../core/stage.ts";

const BUFFER_SIZE = 8192;
/** For fewer bytes, a loop is faster than creating a view. */
const MIN_BULK_COPY_BYTES = 48;

/** Coalesces single bytes into chunks for a stage, so that output of any size takes no more memory. */
export class ByteWriter {
  private readonly stage: Stage;
  private readonly buffer = new Uint8Array(BUFFER_SIZE);
  private length = 0;

  constructor(stage: Stage) {
    this.stage = stage;
  }

  writeByte(value: number): void {
    this.buffer[this.length++] = value;
    if (this.length === BUFFER_SIZE) this.flush(false);
  }

  writeRange(bytes: Uint8Array, start: number, end: number): void {
    if (end - start < MIN_BULK_COPY_BYTES) {
      for (let offset = start; offset < end; offset++) this.writeByte(bytes[offset]);
    } else if (this.length + end - start < BUFFER_SIZE) {
      this.buffer.set(bytes.subarray(start, end), this.length);
      this.length += end - start;
    } else {
      this.flush(false);
      this.stage.write(bytes.subarray(start, end), false);
    }
  }

  end(): void {
    this.flush(true);
  }

  private flush(isLast: boolean): void {
    this.stage.write(this.buffer.subarray(0, this.length), isLast);
    this.length = 0;
  }
}
