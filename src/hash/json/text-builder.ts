import { MIN_SPILLED_VALUE_BYTES, REFERENCE_DIGIT_BASE, REFERENCE_DIGITS, REFERENCE_MARKER } from "../../core/abi.ts";
import { encodeUtf8 } from "../../core/bytes.ts";
import type { Stage } from "../../core/stage.ts";

const MAX_TAIL_LENGTH = 16384;

function formatReference(position: number, length: number): string {
  const toDigits = (value: number): number[] =>
    Array.from(
      { length: REFERENCE_DIGITS },
      (_, index) => REFERENCE_DIGIT_BASE + (Math.floor(value / 64 ** index) % 64),
    );
  return String.fromCharCode(REFERENCE_MARKER, ...toDigits(position), ...toDigits(length));
}

/**
 * Accumulates text that may exceed the maximum string length and the JS heap. Appending another builder copies no
 * bytes, so deep nesting is linear.
 */
export class TextBuilder {
  /** Stands for the start of the text, once that is spilled. */
  private references = "";
  private chunks: Uint8Array[] | undefined;
  private tail = "";

  /** `text` must not end in the middle of a surrogate pair. */
  append(text: string): void {
    this.tail += text;
    if (this.tail.length > MAX_TAIL_LENGTH) this.encodeTail();
  }

  appendBuilder(other: TextBuilder): void {
    if (other.references) this.append(other.references);
    if (other.chunks) {
      const chunks = this.encodeTail();
      for (const chunk of other.chunks) chunks.push(chunk);
    }
    this.append(other.tail);
  }

  /** Writes the text to `sink`, and resets the builder. */
  drainInto(sink: Stage, isLast: boolean): void {
    for (const chunk of this.chunks ?? []) sink.write(chunk, false);
    sink.write(encodeUtf8(this.tail), isLast);
    this.chunks = undefined;
    this.tail = "";
  }

  /** Moves a long text to `sink`, where it will be at `position`, and returns the number of bytes moved. */
  spill(sink: Stage, position: number): number {
    if (!this.chunks && this.tail.length < MIN_SPILLED_VALUE_BYTES) return 0;
    const length = this.encodeTail().reduce((total, chunk) => total + chunk.length, 0);
    this.drainInto(sink, false);
    this.references += formatReference(position, length);
    return length;
  }

  private encodeTail(): Uint8Array[] {
    this.chunks ??= [];
    if (this.tail) this.chunks.push(encodeUtf8(this.tail));
    this.tail = "";
    return this.chunks;
  }
}
