// Turns an error's byte offset into a line and a column.

import { isAscii } from "node:buffer";
import { measureBom } from "../../core/bytes.ts";
import { LF } from "../../core/characters.ts";
import { expectReceiptHashError, type ReceiptHashError } from "../../core/errors.ts";
import { readInputChunks, tryGetStats } from "../../node/files.ts";
import { reportError } from "./io.ts";

/** An error that is further back than this in a pipe, such as a duplicate key in a huge object, gets no line. */
const MAX_RETAINED_BYTES = 8 * 1024 * 1024;

class TextPosition {
  offset = 0;
  line = 1;
  /** In characters. */
  column = 1;

  advance(bytes: Uint8Array): void {
    const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
    let lineStart = 0;
    for (let index = buffer.indexOf(LF); index >= 0; index = buffer.indexOf(LF, lineStart)) {
      lineStart = index + 1;
      this.line++;
      this.column = 1;
    }
    const rest = buffer.subarray(this.offset + lineStart === 0 ? measureBom(buffer) : lineStart);
    this.column += rest.length - countContinuationBytes(rest);
    this.offset += bytes.length;
  }
}

function countContinuationBytes(bytes: Buffer): number {
  let count = 0;
  if (!isAscii(bytes)) for (let index = 0; index < bytes.length; index++) count += Number(bytes[index] >> 6 === 2);
  return count;
}

/** An input that maps offsets to positions. A file is read again, and a pipe's last chunks are retained. */
export class LineTrackingInput {
  private readonly name: string;
  private readonly isFile: boolean;
  private readonly start = new TextPosition();
  private readonly retainedChunks: Uint8Array[] = [];
  private readonly hasLines: boolean;

  /** `hasLines` is false where offsets do not count the input's own text. */
  constructor(name: string, hasLines: boolean) {
    this.name = name;
    this.isFile = tryGetStats(name)?.isFile() === true;
    this.hasLines = hasLines;
  }

  async *readChunks(isBlocking = false): AsyncGenerator<Uint8Array> {
    let retainedBytes = 0;
    for await (const chunk of readInputChunks(this.name, { isBlocking })) {
      if (this.hasLines && !this.isFile) {
        this.retainedChunks.push(new Uint8Array(chunk));
        for (retainedBytes += chunk.length; retainedBytes > MAX_RETAINED_BYTES; ) {
          const oldest = this.retainedChunks.shift() as Uint8Array;
          retainedBytes -= oldest.length;
          this.start.advance(oldest);
        }
      }
      yield chunk;
    }
  }

  /** Prints an error in this input with its line and column. */
  async reportError(error: unknown): Promise<void> {
    const inputError = expectReceiptHashError(error);
    reportError(inputError, this.name + (await this.formatPosition(inputError)));
  }

  private async formatPosition({ offset }: ReceiptHashError): Promise<string> {
    const { start } = this;
    if (!this.hasLines || offset === undefined || offset < start.offset) return "";
    for await (const chunk of this.isFile ? readInputChunks(this.name) : this.retainedChunks) {
      start.advance(chunk.subarray(0, offset - start.offset));
      if (start.offset === offset) break;
    }
    return start.offset === offset ? `: line ${start.line}, column ${start.column}` : "";
  }
}
