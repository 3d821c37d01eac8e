// Splits content of any size into the windows that both engines process.
import { DECODE_BASE64, LONE_SURROGATE, WINDOW_SIZE } from "../../core/abi.ts";
import { encodeUtf8, encodeUtf8Into } from "../../core/bytes.ts";
import { createFaultError } from "../../core/faults.ts";
import type { Content, Stage } from "../../core/stage.ts";
import type { OpenObjectSize } from "../json/container-stack.ts";

/** The state of a pipeline without JSON between two writes, in a form that does not depend on the engine. */
export interface PipelineCarry {
  // The bytes consumed, before and after base64 decoding. They only serve error offsets.
  inputBytes: number;
  decodedBytes: number;
  // The incomplete base64 group.
  base64Bits: number;
  sextetCount: number;
  paddingCount: number;
  /** UTF-8 that later input may still change: a starter and its marks, then an incomplete sequence. */
  pendingText: Uint8Array;
}

/** The code units read and the bytes written. */
export type EncodedLengths = TextEncoderEncodeIntoResult;

export abstract class WindowedPipeline implements Stage<Content> {
  protected readonly steps: number;
  protected offset = 0;

  constructor(steps: number) {
    this.steps = steps;
  }

  abstract exportCarry(): PipelineCarry;

  /** Must precede the first write. */
  abstract importCarry(carry: PipelineCarry): void;

  abstract measureOpenObject(): OpenObjectSize;

  /** Writes the long values of the open objects to the sink, which stores them from position `storeSize`. */
  abstract spillValues(storeSize: number): void;

  /** Returns the buffer of WINDOW_SIZE bytes for the next input. */
  protected abstract getWindow(): Uint8Array;

  /** `isWellFormed` asserts that the window holds complete, valid UTF-8 sequences. */
  protected abstract processWindow(length: number, isWellFormed: boolean, isLast: boolean): void;

  /** An optional fast path that encodes the start of `text` into the window, unless that has a lone surrogate. */
  protected encodeText?(text: string): EncodedLengths | undefined;

  write(chunk: Content, isLast: boolean): void {
    let start = 0;
    do {
      start += typeof chunk === "string" ? this.writeText(chunk, start, isLast) : this.writeBytes(chunk, start, isLast);
    } while (start < chunk.length);
  }

  private writeBytes(chunk: Uint8Array, start: number, isLast: boolean): number {
    const bytes = chunk.length > WINDOW_SIZE ? chunk.subarray(start, start + WINDOW_SIZE) : chunk;
    this.getWindow().set(bytes);
    this.offset += bytes.length;
    this.processWindow(bytes.length, false, isLast && start + bytes.length === chunk.length);
    return bytes.length;
  }

  private writeText(chunk: string, start: number, isLast: boolean): number {
    // If the slice splits a surrogate pair, the window is full before the encoder reaches it.
    const text = chunk.slice(start, start + WINDOW_SIZE);
    const { read, written } = this.encodeText?.(text) ?? this.encodeAndValidate(text);
    this.offset += written;
    this.processWindow(written, true, isLast && start + read === chunk.length);
    return read;
  }

  private encodeAndValidate(text: string): EncodedLengths {
    const lengths = encodeUtf8Into(text, this.getWindow());
    // The encoder replaces a lone surrogate with U+FFFD, which base64 rejects anyway.
    if (this.steps & DECODE_BASE64 || text.slice(0, lengths.read).isWellFormed()) return lengths;
    const validLength = encodeUtf8(text.slice(0, text.search(/\p{Surrogate}/u))).length;
    this.processWindow(validLength, true, false);
    throw createFaultError(LONE_SURROGATE, this.offset + validLength);
  }
}
