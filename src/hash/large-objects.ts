// Canonicalises JSON whose objects may have any size.
//
// An object cannot be emitted before its keys are sorted. While a large one is open, the engine spills its long values
// to a store, and keeps a reference to each. When it closes, the references in the sorted output are resolved.
import { REFERENCE_DIGIT_BASE, REFERENCE_DIGITS, REFERENCE_LENGTH, REFERENCE_MARKER } from "../core/abi.ts";
import { EMPTY_BYTES } from "../core/bytes.ts";
import { formatNumber } from "../core/display.ts";
import { ReceiptHashError } from "../core/errors.ts";
import type { Content, Stage } from "../core/stage.ts";
import { createEnginePipeline } from "./engine/dispatch.ts";
import type { Engine } from "./engine/engines.ts";
import type { WindowedPipeline } from "./engine/windows.ts";
import { InputBuffer } from "./input-buffer.ts";
import { getSlice, SLICE_LENGTH } from "./slices.ts";
import { allocateBytes, getDefaultMemoryLimit, SpillStore } from "./spill-store.ts";

/** The input between two spills. Emitting this much at the end of an object fits in a time slice. */
const SPILL_INTERVAL_BYTES = 4 * 1024 * 1024;
/** A spill visits every open key, so the interval grows by this much for each, which keeps the total time linear. */
const SPILL_INTERVAL_BYTES_PER_KEY = 8;
/** What the `wasm` engine needs to record and sort one key. */
const KEY_OVERHEAD_BYTES = 56;
const MIN_SLICE_LENGTH = 16;
/** Content that is in memory anyway is not spilled below this size, since the engine is faster alone. */
const MAX_UNSPILLED_BYTES = 1024 * 1024 * 1024;

export interface JsonConfig {
  steps: number;
  engine: Engine;
  maxBufferedBytes: number | undefined;
}

/** Whether content of this length, written in one chunk, can go straight to the engine. */
export function fitsInEngine(length: number, { maxBufferedBytes }: JsonConfig): boolean {
  const limit = maxBufferedBytes ?? getDefaultMemoryLimit();
  // Under a tight limit, assume the densest object, which has a key in every 5 bytes.
  return limit < MAX_UNSPILLED_BYTES ? length * (1 + KEY_OVERHEAD_BYTES / 5) <= limit : length <= MAX_UNSPILLED_BYTES;
}

function readReferenceField(bytes: Uint8Array, offset: number): number {
  let value = 0;
  for (let index = REFERENCE_DIGITS - 1; index >= 0; index--)
    value = 64 * value + bytes[offset + index] - REFERENCE_DIGIT_BASE;
  return value;
}

export class SpillingPipeline implements Stage<Content> {
  /** If set, the caller must call `writeDeferredSlice` after each write, until it returns undefined. */
  defersOutput = false;
  spillIntervalBytes = SPILL_INTERVAL_BYTES;
  private readonly pipeline: WindowedPipeline;
  private readonly sink: Stage;
  private readonly maxBufferedBytes: number | undefined;
  private readonly store = new SpillStore();
  /** One read buffer for each level of nested references. */
  private readonly readBuffers: Uint8Array[] = [];
  /** The size of the open object now, with the overhead of its keys, and its input bytes at its last spill. */
  private bufferedBytes = 0;
  private spilledInputBytes = 0;
  private isSpilling = false;
  private hasEnded = false;
  /** Each step writes a slice of the output that is queued at the end of the store. */
  private deferredOutput: Iterator<number, void> | undefined;

  constructor({ steps, engine, maxBufferedBytes }: JsonConfig, sink: Stage) {
    this.pipeline = createEnginePipeline(steps, engine, { write: (chunk, isLast) => this.receive(chunk, isLast) });
    this.sink = sink;
    this.maxBufferedBytes = maxBufferedBytes;
  }

  write(chunk: Content, isLast: boolean): void {
    try {
      let offset = 0;
      do {
        // Slices shrink near the limit, so that an object cannot pass it and close within one.
        const maxLength = Math.max(Math.ceil((this.getLimit() - this.bufferedBytes) / 4), MIN_SLICE_LENGTH);
        const slice = getSlice(chunk, offset, Math.min(maxLength, SLICE_LENGTH));
        offset += slice.length;
        const isLastSlice = isLast && offset === chunk.length;
        this.pipeline.write(slice, isLastSlice);
        while (!this.defersOutput && this.writeDeferredSlice() !== undefined);
        if (!isLastSlice) this.checkOpenObject();
      } while (offset < chunk.length);
    } catch (error) {
      this.dispose();
      throw error;
    }
  }

  get hasDeferredOutput(): boolean {
    return this.deferredOutput !== undefined;
  }

  /** Writes the next slice of a closed object to the sink, and returns its size. Undefined if none is left. */
  writeDeferredSlice(): number | undefined {
    return this.deferredOutput?.next().value ?? undefined;
  }

  /** Frees the temporary file at once, which otherwise waits for garbage collection. */
  dispose(): void {
    this.deferredOutput = undefined;
    this.store.clear();
  }

  private getLimit(): number {
    return this.maxBufferedBytes ?? (this.store.usesFile ? Number.POSITIVE_INFINITY : getDefaultMemoryLimit());
  }

  private checkOpenObject(): void {
    const { offset, inputBytes, keyCount } = this.pipeline.measureOpenObject();
    // Canonical text can be longer than its input.
    const textBytes = this.deferredOutput ? inputBytes : Math.max(inputBytes, this.store.size);
    this.bufferedBytes = textBytes + KEY_OVERHEAD_BYTES * keyCount;
    if (this.bufferedBytes > this.getLimit()) {
      const reason = `a JSON object must be buffered to sort its keys, and exceeds maxBufferedBytes (${formatNumber(this.getLimit())})`;
      throw new ReceiptHashError("too-large", reason, { offset });
    }
    const interval = this.spillIntervalBytes + SPILL_INTERVAL_BYTES_PER_KEY * keyCount;
    if (this.deferredOutput || inputBytes - this.spilledInputBytes < interval) return;
    this.isSpilling = true;
    this.pipeline.spillValues(this.store.size);
    this.isSpilling = false;
    this.spilledInputBytes = inputBytes;
  }

  private receive(chunk: Uint8Array, isLast: boolean): void {
    // Except for a spill, an engine emits nothing while an object is open. So output means that the object closed.
    const followsObject = !this.isSpilling && chunk.length > 0;
    if (followsObject) this.spilledInputBytes = 0;
    if (this.store.size === 0 && !this.isSpilling) {
      this.sink.write(chunk, isLast);
      return;
    }
    if (followsObject) this.deferredOutput ??= this.writeQueuedOutput(this.store.size);
    this.store.append(chunk);
    this.hasEnded = isLast;
  }

  private *writeQueuedOutput(start: number): Generator<number, void> {
    const output = new InputBuffer(this.sink as Stage<Content>, false);
    // More output may be queued between two steps.
    for (let end = start; end < this.store.size; start = end) {
      end = this.store.size;
      yield* this.writeRange(start, end, 0, output);
    }
    output.flushCompleteInput();
    this.dispose();
    if (this.hasEnded) this.sink.write(EMPTY_BYTES, true);
  }

  /** Writes a range of the store to `output`, with each reference replaced by the range that it names. */
  private *writeRange(position: number, end: number, depth: number, output: InputBuffer): Generator<number, void> {
    this.readBuffers[depth] ??= allocateBytes(SLICE_LENGTH);
    while (position < end) {
      const chunk = this.store.read(position, Math.min(end - position, SLICE_LENGTH), this.readBuffers[depth]);
      let offset = 0;
      while (offset < chunk.length) {
        const marker = chunk.indexOf(REFERENCE_MARKER, offset);
        const textEnd = marker < 0 ? chunk.length : marker;
        output.add(chunk.subarray(offset, textEnd));
        yield textEnd - offset;
        offset = textEnd;
        // The next read starts at a reference that this chunk truncates.
        if (offset + REFERENCE_LENGTH > chunk.length) break;
        const start = readReferenceField(chunk, offset + 1);
        yield* this.writeRange(
          start,
          start + readReferenceField(chunk, offset + 1 + REFERENCE_DIGITS),
          depth + 1,
          output,
        );
        offset += REFERENCE_LENGTH;
      }
      position += offset;
    }
  }
}
