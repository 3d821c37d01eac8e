// One instance of the kernels in assembly/, and what they import.
import type * as NodeBuffer from "node:buffer";
import { PYTHON_NUMBERS, WINDOW_SIZE } from "../../../core/abi.ts";
import { decodeUtf8, encodeUtf8Into } from "../../../core/bytes.ts";
import { createFaultError, type JsonPath } from "../../../core/faults.ts";
import type { Stage } from "../../../core/stage.ts";
import { canonicalizeNumber, roundNumber } from "../../json/numbers.ts";
import { getHostCapabilities, NON_LATIN1 } from "../host.ts";
import type { EncodedLengths } from "../windows.ts";

/** The exports of assembly/index.ts. */
interface Kernels {
  memory: WebAssembly.Memory;
  HEAP: WebAssembly.Global;
  INPUT: WebAssembly.Global;
  SCRATCH: WebAssembly.Global;
  SHA_INPUT: WebAssembly.Global;
  UTF16_INPUT_BUFFER: WebAssembly.Global;
  processWindow(length: number, wellFormed: number, isLast: number): void;
  resetSession(steps: number): void;
  saveSession(): number;
  restoreSession(): void;
  exportCarry(): number;
  importCarry(
    inputBytes: number,
    decodedBytes: number,
    base64Bits: number,
    sextetCount: number,
    paddingCount: number,
    textLength: number,
  ): void;
  getOpenObjectOffset(): number;
  getOpenObjectBytes(): number;
  getOpenKeyCount(): number;
  spillValues(storeSize: number): void;
  startSha256(): void;
  updateSha256(length: number): number;
  finishSha256(length: number, total: number): void;
  deriveKey(saltLength: number, materialLength: number, infoLength: number): void;
  hashPrefixedMessages(prefix: number, messageLength: number, messageCount: number): void;
  mayContainReplacement(start: number, length: number): number;
  needsEscaping(size: number): number;
  transcodeLatin1(length: number): number;
  transcodeUtf16(byteLength: number): number;
  renderTape(
    count: number,
    doubleCount: number,
    previous: number,
    textSize: number,
    unitCount: number,
    isCesu8: number,
  ): number;
  growMemory(end: bigint): void;
  projectMembers(fields: number, fieldsEnd: number, start: number, target: number): number;
  appendRow(batch: number, length: number): number;
  decodeString(start: number, end: number, target: number): number;
  matchRows(cursor: number): void;
  unescapeString(start: number, target: number): number;
  measureCommonPrefix(a: number, b: number, most: number): number;
}

/** The instance's view of a session. See session.ts. */
export interface ActiveSession {
  readonly sink: Stage;
  /** Copies the session's state out, so that another can use the instance. False if it is too large to copy. */
  suspend(): boolean;
}

/** Views of the memory. Growing it detaches them, and they are then recreated. */
interface MemoryViews {
  buffer: ArrayBuffer;
  bytes: Uint8Array;
  window: Uint8Array;
  /** On Node only. */
  textInputs: { latin1: NodeBuffer.Buffer; utf16: NodeBuffer.Buffer } | undefined;
  /** Where `finishSha256` leaves the hex digits. */
  hex: Uint8Array;
}

export class KernelInstance {
  readonly kernels: Kernels;
  readonly input: number;
  readonly scratch: number;
  readonly shaInput: number;
  /** The session whose state is in this memory, and which gets the output. */
  session: ActiveSession | undefined;
  private cachedViews: MemoryViews;
  // Details that the kernels report before they call `throwFault`.
  private path: JsonPath = [];
  private unexpectedByte: number | undefined;

  constructor(module: WebAssembly.Module) {
    this.kernels = new WebAssembly.Instance(module, { host: this.createImports() }).exports as unknown as Kernels;
    this.input = this.kernels.INPUT.value;
    this.scratch = this.kernels.SCRATCH.value;
    this.shaInput = this.kernels.SHA_INPUT.value;
    this.cachedViews = this.createViews();
  }

  get views(): MemoryViews {
    if (this.cachedViews.hex.length === 0) this.cachedViews = this.createViews();
    return this.cachedViews;
  }

  /** WebAssembly returns addresses as signed integers. */
  getByteRange(start: number, length: number): Uint8Array {
    return new Uint8Array(this.views.buffer, start >>> 0, length >>> 0);
  }

  /** Encodes the start of `text` into the window. Returns undefined if it meets a lone surrogate. */
  encodeText(text: string): EncodedLengths | undefined {
    const { textInputs, window } = this.views;
    if (textInputs) {
      // Copying the code units and transcoding them in the kernel is 2 to 6 times as fast as Node's `encodeInto`.
      const lengths = NON_LATIN1.test(text)
        ? this.kernels.transcodeUtf16(textInputs.utf16.write(text, "utf16le"))
        : this.kernels.transcodeLatin1(textInputs.latin1.write(text, "latin1"));
      return lengths === 0 && text !== "" ? undefined : { read: lengths >>> 16, written: lengths & 0xffff };
    }
    const lengths = encodeUtf8Into(text, window);
    const mayBeLossy =
      lengths.written > lengths.read && this.kernels.mayContainReplacement(this.input, lengths.written);
    return mayBeLossy && !text.slice(0, lengths.read).isWellFormed() ? undefined : lengths;
  }

  private createViews(): MemoryViews {
    const { buffer } = this.kernels.memory;
    const { nodeBuffer } = getHostCapabilities();
    return {
      buffer,
      bytes: new Uint8Array(buffer),
      window: new Uint8Array(buffer, this.input, WINDOW_SIZE),
      textInputs: nodeBuffer && {
        latin1: nodeBuffer.Buffer.from(buffer, this.input, WINDOW_SIZE),
        utf16: nodeBuffer.Buffer.from(buffer, this.kernels.UTF16_INPUT_BUFFER.value, 2 * WINDOW_SIZE),
      },
      hex: new Uint8Array(buffer, this.shaInput, 64),
    };
  }

  /** Returns the length of the number's text, or a negated fault code. */
  private writeNumberText(text: string | number, target: number): number {
    if (typeof text === "number") return -text;
    const { bytes } = this.views;
    for (let index = 0; index < text.length; index++) bytes[(target >>> 0) + index] = text.charCodeAt(index);
    return text.length;
  }

  /** assembly/host.ts describes these. */
  private createImports(): WebAssembly.ModuleImports {
    return {
      writeToSink: (start: number, length: number, isLast: number): void => {
        this.session?.sink.write(this.getByteRange(start, length), isLast !== 0);
      },
      throwFault: (fault: number, offset: number): never => {
        const { unexpectedByte } = this;
        this.unexpectedByte = undefined;
        throw createFaultError(fault, offset < 0 ? undefined : offset, this.path.splice(0), unexpectedByte);
      },
      reportUnexpectedByte: (byte: number): void => {
        this.unexpectedByte = byte;
      },
      pushPathKey: (start: number, length: number): void => {
        this.path.push(JSON.parse(decodeUtf8(this.getByteRange(start, length))));
      },
      pushPathIndex: (index: number): void => {
        this.path.push(index);
      },
      roundNumber: (start: number, length: number, mustBeExact: number): number =>
        this.writeNumberText(roundNumber(decodeUtf8(this.getByteRange(start, length)), mustBeExact !== 0), start),
      formatPythonFloat: (start: number, length: number): number =>
        this.writeNumberText(canonicalizeNumber(decodeUtf8(this.getByteRange(start, length)), PYTHON_NUMBERS), start),
      formatDouble: (value: number, target: number): number => this.writeNumberText(String(value), target),
    };
  }
}
