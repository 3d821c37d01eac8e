// Node decodes a long base64 string in under half the time of copying it into WebAssembly and decoding it there. Its
// decoder is lenient: it skips characters outside the two alphabets. So a chunk is accepted only if every four
// characters gave three bytes, and the remainder goes to the strict pipeline.
import type * as NodeBuffer from "node:buffer";
import { ReceiptHashError } from "../../core/errors.ts";
import type { Content, Stage } from "../../core/stage.ts";
import { NON_LATIN1 } from "./host.ts";

const MIN_TEXT_LENGTH = 16 * 1024;
// The first chunk is short, so that little work is wasted on line-wrapped text.
const FIRST_CHUNK_LENGTH = 128;
const CHUNK_LENGTH = 128 * 1024;

let decodeBuffer: NodeBuffer.Buffer | undefined;

export class HostBase64Decoder implements Stage<Content> {
  private readonly nodeBuffer: typeof NodeBuffer;
  private readonly strictPipeline: Stage<Content>;
  private readonly sink: Stage;
  /** The number of characters that the host decoded. Only the first chunk qualifies: later ones may start mid-group. */
  private decodedCharCount: number | undefined;

  constructor(nodeBuffer: typeof NodeBuffer, strictPipeline: Stage<Content>, sink: Stage) {
    this.nodeBuffer = nodeBuffer;
    this.strictPipeline = strictPipeline;
    this.sink = sink;
  }

  write(chunk: Content, isLast: boolean): void {
    const isLongText =
      this.decodedCharCount === undefined && typeof chunk === "string" && chunk.length >= MIN_TEXT_LENGTH;
    this.decodedCharCount ??= isLongText ? this.decodePrefix(chunk) : 0;
    try {
      this.strictPipeline.write(isLongText ? chunk.slice(this.decodedCharCount) : chunk, isLast);
    } catch (error) {
      if (!(error instanceof ReceiptHashError) || error.offset === undefined || !this.decodedCharCount) throw error;
      throw new ReceiptHashError(error.code, error.reason, { offset: this.decodedCharCount + error.offset });
    }
  }

  /** Returns how many characters it decoded. The last group is left, since it may have padding. */
  private decodePrefix(text: string): number {
    decodeBuffer ??= this.nodeBuffer.Buffer.alloc((CHUNK_LENGTH / 4) * 3);
    const end = text.length - 4 - (text.length % 4);
    let index = 0;
    while (index < end) {
      const chunk = text.slice(index, Math.min(end, index + (index ? CHUNK_LENGTH : FIRST_CHUNK_LENGTH)));
      const length = (chunk.length / 4) * 3;
      if (NON_LATIN1.test(chunk) || decodeBuffer.write(chunk, "base64") !== length) break;
      this.sink.write(decodeBuffer.subarray(0, length), false);
      index += chunk.length;
    }
    return index;
  }
}
