// Splits a stream into JSON values: JSON Lines, array elements or consecutive documents, in any mix. After a malformed
// value it resumes at the next line that opens an object. The result does not depend on the chunk boundaries.

import type { Platform } from "../../buckets/platform.ts";
import { EMPTY_BYTES } from "../../core/bytes.ts";
import {
  CLOSE_ARRAY,
  CLOSE_OBJECT,
  COMMA,
  CR,
  LF,
  OPEN_ARRAY,
  OPEN_OBJECT,
  SPACE,
  TAB,
} from "../../core/characters.ts";
import { decodeErrorOffset, findValueEnd, INCOMPLETE_VALUE, isWhitespace } from "../../hash/json/scanner.ts";
import { MAX_RECORD_BYTES } from "../../records/limits.ts";

/** A line up to this length may be taken as one value without a scan. */
const MAX_FAST_PATH_LINE_BYTES = 256 * 1024;
const BOM = [0xef, 0xbb, 0xbf];
const ADJACENT_OBJECTS = /* @__PURE__ */ Uint8Array.of(CLOSE_OBJECT, OPEN_OBJECT);

export interface RecordSink {
  /** `bytes` is valid only during the call. */
  addRecord(line: number, bytes: Uint8Array, start: number, end: number): void;
  addProblem(line: number, code: string, message: string): void;
}

/** The parser's state in a top-level array. */
type ArrayState = "outside" | "opened" | "after element" | "after comma";

export class RecordSplitter {
  /** Whether the input has anything but whitespace. */
  hasContent = false;
  /** Whether a value or a problem was emitted. An empty array has content but no values. */
  hasValues = false;
  private readonly sink: RecordSink;
  private readonly findBytes: Platform["find"];
  private buffer: Uint8Array = EMPTY_BYTES;
  private bytes = this.buffer;
  private offset = 0;
  private isLastChunk = false;
  /** An incomplete value is rescanned only once this many bytes are buffered, which keeps the time linear. */
  private minBytesToRescan = 0;
  private line = 1;
  private indent = 0;
  private arrayState: ArrayState = "outside";
  /** Set while the rest of an oversized record is discarded. */
  private isSkipping = false;
  // Cached offsets of the next possible line ends. `}{` results from concatenating files with no final newline.
  private nextLf = -1;
  private nextCr = -1;
  private nextAdjacentObjects = -1;

  /**
   * The range that the scan of a malformed value covered. A value that starts in it ends at the next line that opens an
   * object, or each of many malformed lines would be scanned to the range's end. `nextLine` caches that line's offset.
   */
  private overrun = { end: 0, indent: 0, nextLine: -1 };

  constructor(sink: RecordSink, findBytes: Platform["find"]) {
    this.sink = sink;
    this.findBytes = findBytes;
  }

  write(chunk: Uint8Array, isLastChunk: boolean): void {
    this.isLastChunk = isLastChunk;
    this.appendChunk(chunk);
    if (this.bytes.length < this.minBytesToRescan && !isLastChunk) return;
    this.nextLf = this.nextCr = this.nextAdjacentObjects = this.overrun.nextLine = -1;
    while (this.readNextToken());
    this.minBytesToRescan = Math.min(2 * (this.bytes.length - this.offset), MAX_RECORD_BYTES + 1);
    if (isLastChunk && this.arrayState !== "outside")
      this.addProblem("truncated", "the array is not closed: the source is truncated");
  }

  /** Drops the bytes after the last line feed if they are the start of a value. Returns whether they were. */
  discardPartialLine(): boolean {
    const start = Math.max(this.bytes.lastIndexOf(LF) + 1, this.offset);
    const isPartial = this.bytes[start] === OPEN_OBJECT && findValueEnd(this.bytes, start) === INCOMPLETE_VALUE;
    if (isPartial) this.bytes = this.bytes.subarray(0, start);
    return isPartial;
  }

  get currentLine(): number {
    return this.line;
  }

  private appendChunk(chunk: Uint8Array): void {
    const retainedLength = this.bytes.length - this.offset;
    if (this.isLastChunk && this.buffer.length === 0) {
      // A whole file in one chunk needs no copy.
      this.bytes = chunk;
      return;
    }
    if (retainedLength + chunk.length > this.buffer.length) {
      this.buffer = new Uint8Array(2 * retainedLength + chunk.length);
      this.buffer.set(this.bytes.subarray(this.offset));
    } else if (this.offset > 0) this.buffer.copyWithin(0, this.offset, this.bytes.length);
    this.overrun.end -= this.offset;
    this.buffer.set(chunk, retainedLength);
    this.bytes = this.buffer.subarray(0, retainedLength + chunk.length);
    this.offset = 0;
  }

  /** Returns false when it needs more bytes. */
  private readNextToken(): boolean {
    if (this.isSkipping) return this.skipInput();
    if (!this.skipWhitespace()) return false;
    const byte = this.bytes[this.offset];
    this.hasContent = true;

    if (this.arrayState === "outside") {
      if (byte === OPEN_ARRAY) return this.consumePunctuation("opened");
      return byte === OPEN_OBJECT ? (this.takeWholeLine() ?? this.scanRecord()) : this.takeNonJsonLine();
    }
    if (byte === CLOSE_ARRAY) {
      if (this.arrayState === "after comma") this.addProblem("invalid-json", "the array ends with a comma");
      return this.consumePunctuation("outside");
    }
    if (this.arrayState !== "after element") return this.scanRecord();
    if (byte === COMMA) return this.consumePunctuation("after comma");
    this.addProblem("invalid-json", "expected a comma or the end of the array");
    this.arrayState = "outside";
    return true;
  }

  private consumePunctuation(arrayState: ArrayState): boolean {
    this.offset++;
    this.arrayState = arrayState;
    return true;
  }

  /** Also skips the byte order marks of concatenated files. Returns false if it needs more bytes. */
  private skipWhitespace(): boolean {
    const { bytes } = this;
    const end = this.isLastChunk ? bytes.length : bytes.length - BOM.length;
    for (; this.offset < end; this.offset++) {
      const byte = bytes[this.offset];
      if (byte === LF || (byte === CR && bytes[this.offset + 1] !== LF)) {
        this.line++;
        this.indent = 0;
      } else if (isWhitespace(byte)) this.indent++;
      else if (byte === BOM[0] && bytes[this.offset + 1] === BOM[1] && bytes[this.offset + 2] === BOM[2])
        this.offset += 2;
      else return true;
    }
    return false;
  }

  private findOrEnd(needle: number | Uint8Array): number {
    const found = this.findBytes(this.bytes, needle, this.offset);
    return found < 0 ? this.bytes.length : found;
  }

  /** `{` cannot follow `}` inside a value, so a line break between them ends one. Returns undefined for any other line. */
  private takeWholeLine(): boolean | undefined {
    const { bytes, offset } = this;
    if (this.nextCr < offset) this.nextCr = this.findOrEnd(CR);
    if (this.nextLf < offset) this.nextLf = this.findOrEnd(LF);
    const lineEnd = Math.min(this.nextLf, this.nextCr);
    if (lineEnd - offset > MAX_FAST_PATH_LINE_BYTES) return undefined;
    if (lineEnd + 2 >= bytes.length && !this.isLastChunk) return false;
    const next = lineEnd + (bytes[lineEnd] === CR && bytes[lineEnd + 1] === LF ? 2 : 1);
    if (bytes[lineEnd - 1] !== CLOSE_OBJECT) return undefined;
    if (next >= bytes.length) {
      if (!this.isSingleValue(lineEnd)) return undefined;
    } else {
      if (this.nextAdjacentObjects < offset) this.nextAdjacentObjects = this.findOrEnd(ADJACENT_OBJECTS);
      if (bytes[next] !== OPEN_OBJECT || this.nextAdjacentObjects < lineEnd) return undefined;
    }
    this.hasValues = true;
    this.sink.addRecord(this.line, bytes, offset, lineEnd);
    this.offset = lineEnd;
    return true;
  }

  /** Whether no other value can start in the last line. Scanning instead adds a tenth to a zip of one-receipt files. */
  private isSingleValue(lineEnd: number): boolean {
    const { bytes } = this;
    for (
      let index = this.findOrEnd(CLOSE_OBJECT);
      index < lineEnd - 1;
      index = this.findBytes(bytes, CLOSE_OBJECT, index)
    ) {
      const next = bytes[++index];
      if (next !== COMMA && next !== CLOSE_OBJECT && next !== CLOSE_ARRAY) return false;
    }
    return true;
  }

  private scanRecord(): boolean {
    const window = this.bytes.subarray(0, this.offset + MAX_RECORD_BYTES);
    const limit = this.getOverrunLimit();
    const end = findValueEnd(limit < window.length ? window.subarray(0, limit) : window, this.offset);
    if (end >= 0) {
      this.takeRecord(end);
      if (this.arrayState !== "outside") this.arrayState = "after element";
      return true;
    }
    if (limit < window.length) return this.takeMalformedRecord(limit);
    const isTooLarge = window.length < this.bytes.length;
    if (end === INCOMPLETE_VALUE && !this.isLastChunk && !isTooLarge) return false;
    const { indent } = this;
    const next = this.findNextRecordLine(window, indent);
    if (!this.takeMalformedRecord(next < 0 && this.isLastChunk && !isTooLarge ? window.length : next)) return false;
    this.overrun = { end: end === INCOMPLETE_VALUE ? window.length : decodeErrorOffset(end), indent, nextLine: -1 };
    return true;
  }

  private getOverrunLimit(): number {
    const { overrun, offset } = this;
    if (offset >= overrun.end) return Number.POSITIVE_INFINITY;
    if (overrun.nextLine <= offset) overrun.nextLine = this.findNextRecordLine(this.bytes, overrun.indent);
    if (overrun.nextLine < 0) overrun.nextLine = Number.POSITIVE_INFINITY;
    return overrun.nextLine;
  }

  /** The start of the next line that opens an object and is indented by at most `indent`, or -1. */
  private findNextRecordLine(bytes: Uint8Array, indent: number): number {
    for (let end = this.findBytes(bytes, LF, this.offset); end >= 0; end = this.findBytes(bytes, LF, end + 1)) {
      let first = end + 1;
      while (first - end <= indent && (bytes[first] === SPACE || bytes[first] === TAB)) first++;
      if (bytes[first] === OPEN_OBJECT) return end + 1;
    }
    return -1;
  }

  private addProblem(code: string, message: string): void {
    this.hasValues = true;
    this.sink.addProblem(this.line, code, message);
  }

  private takeNonJsonLine(): boolean {
    const end = this.findBytes(this.bytes.subarray(0, this.offset + MAX_RECORD_BYTES), LF, this.offset);
    return this.takeMalformedRecord(
      end < 0 && this.isLastChunk && this.bytes.length - this.offset <= MAX_RECORD_BYTES ? this.bytes.length : end,
    );
  }

  /** Emits the bytes up to `end`, for the parser to report their error. `end` is negative if it is not known yet. */
  private takeMalformedRecord(end: number): boolean {
    if (end >= 0) {
      this.takeRecord(end);
    } else if (this.bytes.length - this.offset > MAX_RECORD_BYTES) {
      this.addProblem(
        "too-large",
        `the JSON value is larger than the limit of ${MAX_RECORD_BYTES} bytes; if it holds many records, export them as JSON Lines or as a top-level array`,
      );
      this.isSkipping = true;
    } else return false;
    if (this.arrayState !== "outside") this.arrayState = end >= 0 && end < this.bytes.length ? "opened" : "outside";
    return true;
  }

  private takeRecord(end: number): void {
    this.hasValues = true;
    this.sink.addRecord(this.line, this.bytes, this.offset, end);
    this.advanceTo(end);
  }

  private advanceTo(end: number): void {
    const consumed = this.bytes.subarray(this.offset, end);
    for (let offset = this.findBytes(consumed, LF, 0); offset >= 0; offset = this.findBytes(consumed, LF, offset + 1))
      this.line++;
    if (consumed.at(-1) === LF) this.indent = 0;
    this.offset = end;
  }

  private skipInput(): boolean {
    const next = this.findNextRecordLine(this.bytes, this.indent);
    if (next >= 0) this.isSkipping = false;
    // The last bytes may be the indentation of the next record's line.
    this.advanceTo(next >= 0 ? next : Math.max(this.offset, this.bytes.length - this.indent - 2));
    return next >= 0;
  }
}
