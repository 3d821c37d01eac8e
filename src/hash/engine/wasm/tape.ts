// The batch of instructions that value-writer.ts fills and assembly/json/tape.ts renders. tape-abi.ts has the format.
import { LONE_SURROGATE, WINDOW_SIZE } from "../../../core/abi.ts";
import { encodeUtf8Into, endsWithHighSurrogate } from "../../../core/bytes.ts";
import { createFaultError } from "../../../core/faults.ts";
import type { Stage } from "../../../core/stage.ts";
import { SerializationError } from "../../json/serialization-error.ts";
import { clearShapeCache } from "../../json/shapes.ts";
import * as abi from "../../json/tape-abi.ts";
import { getKernelModule } from "./compile.ts";
import { KernelInstance } from "./instance.ts";

/** Every instruction may be a token with a comma, and every byte of text may take a six-byte escape. */
const MAX_OUTPUT_SIZE = abi.CAPACITY * (abi.MAX_TOKEN_LENGTH + 1) + 6 * WINDOW_SIZE;

export function createTextInstruction(length: number, isQuoted: boolean, flags: number): number {
  return (((length << 1) | (isQuoted ? 1 : 0)) << abi.OPERAND_SHIFT) | flags | abi.TEXT;
}

/** Encodes each surrogate as three bytes of its own (CESU-8), so that lone ones survive. Returns the byte length. */
function encodeCesu8Into(text: string, bytes: Uint8Array): number {
  let length = 0;
  for (let index = 0; index < text.length; index++) {
    const codeUnit = text.charCodeAt(index);
    if (codeUnit >= 0x800) bytes[length++] = 0xe0 | (codeUnit >> 12);
    if (codeUnit >= 0x80) bytes[length++] = (codeUnit >= 0x800 ? 0x80 : 0xc0) | ((codeUnit >> 6) & 0x3f);
    bytes[length++] = codeUnit >= 0x80 ? 0x80 | (codeUnit & 0x3f) : codeUnit;
  }
  return length;
}

export class Tape {
  readonly instructions: Int32Array;
  readonly doubles: Float64Array;
  /** Dedicated, because a getter that grew a shared instance's memory would detach the views. */
  private readonly instance = new KernelInstance(getKernelModule());
  private readonly heap: number = this.instance.kernels.HEAP.value;
  private readonly tokens: Uint8Array;
  private tokensLength = 0;
  private permanentTokensLength = 0;
  /** The previous batch's last instruction, which decides on a leading comma. */
  private previousInstruction = 0;
  private keepsLoneSurrogates = false;

  constructor() {
    const { instance, heap } = this;
    instance.kernels.growMemory(BigInt(heap + abi.OUTPUT + MAX_OUTPUT_SIZE));
    this.instructions = new Int32Array(instance.views.buffer, heap + abi.INSTRUCTIONS, abi.CAPACITY);
    this.doubles = new Float64Array(instance.views.buffer, heap + abi.DOUBLES, abi.CAPACITY);
    this.tokens = instance.getByteRange(heap + abi.TOKENS, abi.TOKENS_SIZE);
  }

  startDocument(keepsLoneSurrogates: boolean): void {
    this.keepsLoneSurrogates = keepsLoneSurrogates;
    this.previousInstruction = 0;
    // Tokens that were added before the first document are never evicted.
    this.permanentTokensLength ||= this.tokensLength;
    if (this.tokensLength < abi.TOKENS_SIZE / 2) return;
    this.tokensLength = this.permanentTokensLength;
    clearShapeCache();
  }

  /** Returns the instruction that writes `text`, or 0 if it does not fit the token table. */
  addToken(text: string, flags: number): number {
    const offset = this.tokensLength;
    const { read, written } = encodeUtf8Into(text, this.tokens.subarray(offset, offset + abi.MAX_TOKEN_LENGTH));
    if (read < text.length) return 0;
    this.tokensLength += written;
    return (((offset << 8) | written) << abi.OPERAND_SHIFT) | flags | abi.TOKEN;
  }

  /** `text` is the concatenation of the batch's strings. The result is valid until the next call. */
  render(instructionCount: number, doubleCount: number, text: string): Uint8Array {
    const { instance, previousInstruction } = this;
    const { renderTape } = instance.kernels;
    const lengths = instance.encodeText(text);
    let size = -1;
    if (lengths?.read === text.length)
      size = renderTape(instructionCount, doubleCount, previousInstruction, lengths.written, text.length, 0);
    if (size < 0) {
      if (!this.keepsLoneSurrogates) throw new SerializationError(createFaultError(LONE_SURROGATE));
      const cesu8Size = encodeCesu8Into(text, instance.views.window);
      size = renderTape(instructionCount, doubleCount, previousInstruction, cesu8Size, text.length, 1);
    }
    if (instructionCount > 0) this.previousInstruction = this.instructions[instructionCount - 1];
    return instance.getByteRange(this.heap + abi.OUTPUT, size);
  }

  /** Writes a string of any length without its quotes, one window at a time. The batch must be empty. */
  writeCharacters(text: string, sink: Stage): void {
    const { instance } = this;
    for (let start = 0, read = 0; start < text.length; start += read) {
      const lengths = instance.encodeText(text.slice(start, start + WINDOW_SIZE));
      read = lengths?.read ?? Math.min(abi.MAX_TEXT_LENGTH, text.length - start);
      if (!lengths && read > 1 && endsWithHighSurrogate(text.slice(start, start + read))) read--;
      this.instructions[0] = createTextInstruction(read, false, 0);
      let output: Uint8Array;
      if (!lengths) output = this.render(1, 0, text.slice(start, start + read));
      else if (!instance.kernels.needsEscaping(lengths.written))
        output = instance.getByteRange(instance.input, lengths.written);
      else
        output = instance.getByteRange(
          this.heap + abi.OUTPUT,
          instance.kernels.renderTape(1, 0, 0, lengths.written, read, 0),
        );
      sink.write(output, false);
    }
  }
}
