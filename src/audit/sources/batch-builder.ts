// Collects the values of the sources into batches, the unit of work of threads and queue workers.
import type { CheckCode } from "../../core/verdict.ts";
import type { FileNote } from "./evidence.ts";
import type { SourceOrigin } from "./origin.ts";
import type { RecordSink } from "./splitter.ts";

/** A JSON value of the batch, or else a problem or a note, which have no value. */
export interface BatchEntry {
  origin: SourceOrigin;
  line: number;
  problem: { code: CheckCode; message: string } | undefined;
  note: FileNote | undefined;
}

export interface Batch {
  /** The text of the values, concatenated. Its buffer may be transferred. */
  data: Uint8Array;
  /** The end offset of each value in `data`. */
  ends: number[];
  entries: BatchEntry[];
}

export const MAX_BATCH_ENTRIES = 512;
const TARGET_BATCH_BYTES = 1024 * 1024;
/** Has room for the value that fills a batch. */
const REUSED_BUFFER_BYTES = TARGET_BATCH_BYTES + 64 * 1024;

export class BatchBuilder implements RecordSink {
  /** The origin of the entries that are added next. */
  origin!: SourceOrigin;
  /** It may be changed between batches. */
  maxEntries: number;
  private readonly plannedSizes: readonly number[];
  private batchCount = 0;
  private readonly finished: Batch[] = [];
  private buffer: Uint8Array = new Uint8Array(0);
  private readonly freeBuffers: ArrayBufferLike[] = [];
  private byteCount = 0;
  private ends: number[] = [];
  private entries: BatchEntry[] = [];

  /** `plannedSizes` are the entry counts of the first batches, for which a resume file has results. */
  constructor(maxEntries: number, plannedSizes: readonly number[] = []) {
    this.maxEntries = maxEntries;
    this.plannedSizes = plannedSizes;
  }

  get hasFinishedBatch(): boolean {
    return this.finished.length > 0;
  }

  addRecord(line: number, bytes: Uint8Array, start: number, end: number): void {
    const byteCount = this.byteCount + end - start;
    if (byteCount > this.buffer.length) {
      const isReusable = this.maxEntries === MAX_BATCH_ENTRIES && byteCount <= REUSED_BUFFER_BYTES;
      const grown = new Uint8Array(isReusable ? REUSED_BUFFER_BYTES : 2 * byteCount);
      grown.set(this.buffer);
      this.buffer = grown;
    }
    this.buffer.set(bytes.subarray(start, end), this.byteCount);
    this.ends.push(byteCount);
    this.byteCount = byteCount;
    this.addEntry(line, undefined, undefined);
  }

  addProblem(line: number, code: CheckCode, message: string): void {
    this.addEntry(line, { code, message }, undefined);
  }

  addNote(note: FileNote): void {
    this.addEntry(1, undefined, note);
  }

  /** Removes and returns the full batches, and with `includesPartial` the last one too. */
  takeBatches(includesPartial = false): Batch[] {
    if (includesPartial && this.entries.length > 0) this.finishBatch();
    return this.finished.splice(0);
  }

  /** Takes back the memory of a batch that is no longer needed. A new buffer for each would cause page faults and full collections. */
  recycleBatch({ data: { buffer } }: Batch): void {
    if (buffer.byteLength === REUSED_BUFFER_BYTES) this.freeBuffers.push(buffer);
  }

  private addEntry(line: number, problem: BatchEntry["problem"], note: BatchEntry["note"]): void {
    const entryCount = this.entries.push({ origin: this.origin, line, problem, note });
    const isFull =
      this.batchCount < this.plannedSizes.length
        ? entryCount === this.plannedSizes[this.batchCount]
        : entryCount >= this.maxEntries || this.byteCount >= TARGET_BATCH_BYTES;
    if (isFull) this.finishBatch();
  }

  private finishBatch(): void {
    this.finished.push({ data: this.buffer.subarray(0, this.byteCount), ends: this.ends, entries: this.entries });
    this.buffer = new Uint8Array(this.freeBuffers.pop() ?? new ArrayBuffer(0));
    this.batchCount++;
    this.byteCount = 0;
    this.ends = [];
    this.entries = [];
  }
}
