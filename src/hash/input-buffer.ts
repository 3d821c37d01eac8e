// Coalesces small chunks, since each write to a pipeline has a fixed cost.
import { EMPTY_BYTES, endsWithHighSurrogate } from "../core/bytes.ts";
import { createInvalidArgumentError } from "../core/errors.ts";
import type { Content, Stage } from "../core/stage.ts";
import { type ContentInput, resolveContent } from "./content.ts";

/** In bytes or code units. */
const BUFFER_SIZE = 8192;

/** The buffer of the last instance that finished. Allocating one takes about 3 µs, more than hashing a short message. */
let idleBuffer: Uint8Array | undefined;

export class InputBuffer {
  private readonly pipeline: Stage<Content>;
  private readonly acceptsStrings: boolean;
  // Either text or bytes are buffered, never both.
  private text = "";
  private buffer: Uint8Array = EMPTY_BYTES;
  private length = 0;
  private isFinished = false;
  private failure: { error: unknown } | undefined;

  constructor(pipeline: Stage<Content>, acceptsStrings: boolean) {
    this.pipeline = pipeline;
    this.acceptsStrings = acceptsStrings;
  }

  add(input: ContentInput): void {
    // This takes a third off a 16-byte chunk. With bytes buffered, the input is open and no text is pending. A view that
    // has an element is attached.
    if (this.length > 0 && input instanceof Uint8Array && input[0] !== undefined) {
      const end = this.length + input.length;
      if (end <= BUFFER_SIZE) {
        this.buffer.set(input, this.length);
        this.length = end;
        return;
      }
    }
    this.assertOpen();
    const chunk = resolveContent(input, this.acceptsStrings);
    if (chunk.length === 0) return;
    if (typeof chunk === "string") this.addText(chunk);
    else this.addBytes(chunk);
  }

  /** Writes all that is buffered except a final high surrogate, which it returns and keeps. */
  flushCompleteInput(): string {
    this.assertOpen();
    const highSurrogate = endsWithHighSurrogate(this.text) ? this.text.slice(-1) : "";
    if (highSurrogate) this.text = this.text.slice(0, -1);
    this.flush(false);
    this.text = highSurrogate;
    this.releaseBuffer();
    return highSurrogate;
  }

  finish(): void {
    if (this.failure) throw this.failure.error;
    if (this.isFinished) return;
    this.isFinished = true;
    this.flush(true);
    this.releaseBuffer();
  }

  private releaseBuffer(): void {
    if (this.buffer.length > 0) idleBuffer = this.buffer;
    this.buffer = EMPTY_BYTES;
  }

  private assertOpen(): void {
    if (this.failure) throw this.failure.error;
    if (this.isFinished) throw createInvalidArgumentError("the digest has been taken, so the hasher is finished");
  }

  private addText(chunk: string): void {
    if (this.length > 0) this.flush(false);
    if (this.text !== "" && chunk.length > BUFFER_SIZE) {
      // The concatenation could exceed the maximum string length.
      const splitIndex = endsWithHighSurrogate(chunk.slice(0, BUFFER_SIZE)) ? BUFFER_SIZE - 1 : BUFFER_SIZE;
      this.text += chunk.slice(0, splitIndex);
      this.flush(false);
      this.addText(chunk.slice(splitIndex));
      return;
    }
    const text = this.text + chunk;
    if (text.length < BUFFER_SIZE) {
      this.text = text;
      return;
    }
    // The other half of a pair may start the next chunk.
    const completeLength = endsWithHighSurrogate(text) ? text.length - 1 : text.length;
    this.text = text.slice(completeLength);
    this.write(text.slice(0, completeLength), false);
  }

  private addBytes(chunk: Uint8Array): void {
    if (this.text !== "" || (this.length > 0 && this.length + chunk.length > BUFFER_SIZE)) this.flush(false);
    if (chunk.length >= BUFFER_SIZE / 2 && this.length === 0) {
      this.write(chunk, false);
      return;
    }
    if (this.buffer.length === 0) {
      this.buffer = idleBuffer ?? new Uint8Array(BUFFER_SIZE);
      idleBuffer = undefined;
    }
    this.buffer.set(chunk, this.length);
    this.length += chunk.length;
  }

  private flush(isLast: boolean): void {
    const buffered = this.text || this.buffer.subarray(0, this.length);
    this.text = "";
    this.length = 0;
    this.write(buffered, isLast);
  }

  /** The pipeline is unusable after an error, so every later call rethrows it. */
  private write(chunk: Content, isLast: boolean): void {
    try {
      this.pipeline.write(chunk, isLast);
    } catch (error) {
      this.failure = { error };
      throw error;
    }
  }
}
