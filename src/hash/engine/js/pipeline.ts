// The `js` engine: the readable reference, and the engine for hosts that forbid WebAssembly.

import * as abi from "../../../core/abi.ts";
import { concatBytes, EMPTY_BYTES, encodeUtf8 } from "../../../core/bytes.ts";
import { CR } from "../../../core/characters.ts";
import { createFaultError } from "../../../core/faults.ts";
import type { Stage } from "../../../core/stage.ts";
import type { OpenObjectSize } from "../../json/container-stack.ts";
import { JsonReader, type StringFilter } from "../../json/reader.ts";
import { type PipelineCarry, WindowedPipeline } from "../windows.ts";
import { Base64Decoder } from "./base64.ts";
import { Normalizer } from "./normalizer.ts";
import { type TextStage, Utf8Decoder } from "./utf8.ts";

function createNormalizer(steps: number): Normalizer | undefined {
  return steps & abi.FORM_MASK ? new Normalizer(steps & abi.FORM_MASK) : undefined;
}

function createStringFilter(steps: number): StringFilter {
  const normalizer = createNormalizer(steps);
  return (fragment, isClosed) => {
    const normalized = normalizer ? normalizer.normalizeChunk(fragment, isClosed) : fragment;
    return steps & abi.STRIP_CR ? normalized?.replaceAll("\r", "") : normalized;
  };
}

/** `getOffset` returns the offset of the text that is being written. */
function createTextStage(normalizer: Normalizer | undefined, next: Stage, getOffset: () => number): TextStage {
  return {
    write(text, isLast) {
      const normalized = normalizer ? normalizer.normalizeChunk(text, isLast) : text;
      if (normalized === undefined)
        this.throwFaultAt(
          abi.TOO_MANY_NON_STARTERS,
          getOffset() + encodeUtf8(text.slice(0, normalizer?.faultIndex)).length,
        );
      next.write(encodeUtf8(normalized as string), isLast);
    },
    throwFaultAt(fault, offset) {
      throw createFaultError(fault, offset);
    },
  };
}

function createStripCrStage(next: Stage): Stage {
  return {
    write: (chunk, isLast) =>
      next.write(
        chunk.filter((byte) => byte !== CR),
        isLast,
      ),
  };
}

/** No stage retains its input, so all pipelines share one window. */
let sharedWindow: Uint8Array | undefined;

export class JsPipeline extends WindowedPipeline {
  private readonly first: Stage;
  private readonly base64: Base64Decoder | undefined;
  private readonly utf8: Utf8Decoder | undefined;
  private readonly normalizer: Normalizer | undefined;
  private readonly json: JsonReader | undefined;

  constructor(steps: number, sink: Stage) {
    super(steps);
    // From the last stage to the first.
    let stage = sink;
    if (steps & abi.CANONICAL_JSON) {
      this.json = new JsonReader(steps, createStringFilter(steps), stage);
      stage = this.utf8 = new Utf8Decoder(this.json);
    } else {
      if (steps & abi.STRIP_CR) stage = createStripCrStage(stage);
      this.normalizer = createNormalizer(steps);
      if (steps & abi.CHECK_UTF8)
        stage = this.utf8 = new Utf8Decoder(createTextStage(this.normalizer, stage, () => this.utf8?.offset ?? 0));
    }
    if (steps & abi.DECODE_BASE64) stage = this.base64 = new Base64Decoder(stage);
    this.first = stage;
  }

  exportCarry(): PipelineCarry {
    const { bits: base64Bits = 0, sextetCount = 0, paddingCount = 0 } = this.base64 ?? {};
    const { offset = 0, carry = EMPTY_BYTES } = this.utf8 ?? {};
    const pendingText = concatBytes([encodeUtf8(this.normalizer?.getPendingText() ?? ""), carry]);
    const decodedBytes = offset + carry.length;
    return { inputBytes: this.offset, decodedBytes, base64Bits, sextetCount, paddingCount, pendingText };
  }

  importCarry({ inputBytes, decodedBytes, base64Bits, sextetCount, paddingCount, pendingText }: PipelineCarry): void {
    this.offset = inputBytes;
    if (this.base64) Object.assign(this.base64, { offset: inputBytes, bits: base64Bits, sextetCount, paddingCount });
    if (!this.utf8) return;
    this.utf8.offset = decodedBytes - pendingText.length;
    this.utf8.write(pendingText, false);
  }

  measureOpenObject(): OpenObjectSize {
    return (this.json as JsonReader).measureOpenObject();
  }

  spillValues(storeSize: number): void {
    this.json?.spillValues(storeSize);
  }

  protected getWindow(): Uint8Array {
    sharedWindow ??= new Uint8Array(abi.WINDOW_SIZE);
    return sharedWindow;
  }

  protected processWindow(length: number, _isWellFormed: boolean, isLast: boolean): void {
    this.first.write(this.getWindow().subarray(0, length), isLast);
  }
}
