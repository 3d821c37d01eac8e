// Lists a run's content while its records are verified, and tracks which files the records name.

import type { BucketEntry, ReadableBucket } from "../../buckets/bucket.ts";
import { cancelBody } from "../../buckets/objects.ts";
import type { Platform } from "../../buckets/platform.ts";
import { yieldToEventLoop } from "../../core/event-loop.ts";
import { EMPTY_DIGEST } from "../../records/receipt/content-check.ts";
import type { ContentSuffix } from "../../records/receipt/events.ts";
import { SIDES } from "../../records/receipt/format.ts";
import type { ContentRoot } from "../sources/input.ts";
import type { ResultRow } from "../task.ts";
import { type ContentFile, ContentIndex } from "./content-index.ts";
import { parseReceiptFileNames } from "./names.ts";

export interface ListingOptions {
  platform: Platform;
  /** The paths of the files that the run's options name, such as its resume file. They are not counted. */
  ownPaths?: ReadonlySet<string> | undefined;
  signal?: AbortSignal | undefined;
}

const SAMPLED_FILE_COUNT = 16;
/** The listing has priority over this thread's tasks, but must let it send tasks to the other threads. */
const TIME_SLICE_MS = 20;
const SUFFIXES_WITHOUT_TOMBSTONE: ContentSuffix[] = [...SIDES, "salt-key"];

/** An unreadable file counts as empty here. Its check reports the cause. */
async function getObjectSize(bucket: ReadableBucket, { key, size }: BucketEntry): Promise<number> {
  if (size !== undefined) return size;
  try {
    const object = await bucket.get(key, { range: { offset: 0, length: 1 } });
    if (object) await cancelBody(object.body);
    return object?.size ?? 0;
  } catch {
    return 0;
  }
}

export class ContentListing {
  readonly index: ContentIndex;
  /** The number of files in each root. */
  readonly fileCounts: number[];
  /** Resolves to the mean size in bytes of a sample of files, long before a large listing is complete. */
  readonly meanFileSize: Promise<number>;
  /** Resolves when `index` is complete. The methods below require that. */
  readonly completion: Promise<void>;
  /** Whether requests for known keys could miss a copy. Until `completion`, it may change to true. */
  requiresIndex: boolean;
  isComplete = false;
  private readonly roots: readonly ContentRoot[];
  private isClosed = false;
  private referenceFlags = new Uint8Array();

  constructor(roots: readonly ContentRoot[], options: ListingOptions) {
    this.roots = roots;
    this.index = new ContentIndex(options.platform.Memory);
    this.fileCounts = roots.map(() => 0);
    this.requiresIndex = roots.length > 1;
    let reportMeanSize!: (size: number) => void;
    this.meanFileSize = new Promise((resolve) => (reportMeanSize = resolve));
    this.completion = this.listRoots(reportMeanSize, options);
    // A failure reaches whoever awaits `completion`.
    this.completion.catch(() => reportMeanSize(0));
  }

  /** Records that the files of `row` are named by a record. */
  markReferenced({
    id,
    link,
    inputHash,
    outputHash,
    statement,
    tombstone,
    startedCall,
    erasedReceipt,
  }: ResultRow): void {
    const { index } = this;
    for (const subject of statement?.subjects ?? []) this.markFiles(index.findBySubject(subject).fileIndexes);
    // A call that was killed leaves these files, and only its start receipt.
    if (startedCall) this.markFiles(index.findById(startedCall.id, ["input", "salt-key"]));
    if (id === undefined || !link || ((startedCall || erasedReceipt) && inputHash === EMPTY_DIGEST)) return;
    this.markFiles(index.findById(id, SUFFIXES_WITHOUT_TOMBSTONE));
    if (tombstone) this.markFiles(index.findById(id, ["tombstone"]));
    if (index.data.byDigest) this.markFiles([...index.findByDigest(inputHash), ...index.findByDigest(outputHash)]);
  }

  isReferenced(file: ContentFile): boolean {
    return this.referenceFlags[this.index.findFile(file) ?? -1] === 1;
  }

  /** Whether an input or output file of the receipt `id` exists. */
  hasContent(id: string): boolean {
    return this.index.findById(id, SIDES).length > 0;
  }

  /** Whether a side of `row` was reported missing although it is listed. */
  hasMissedFile({ id, outcome: { checks } }: ResultRow): boolean {
    const wasMissed = (side: "input" | "output"): boolean =>
      checks[side]?.code === "content-missing" && this.index.findById(id as string, [side]).length > 0;
    return SIDES.some(wasMissed);
  }

  /** Counts the files that no record names, except tombstones and those for whose path `isContent` returns false. */
  countUnreferenced(isContent: (path: string) => boolean): number {
    let count = 0;
    for (let fileIndex = 0; fileIndex < this.referenceFlags.length; fileIndex++) {
      if (this.referenceFlags[fileIndex]) continue;
      const { rootIndex, key } = this.index.getFile(fileIndex);
      const isTombstone = parseReceiptFileNames(key).at(-1)?.suffix === "tombstone";
      if (!isTombstone && isContent(`${this.roots[rootIndex].path}/${key}`)) count++;
    }
    return count;
  }

  /** Stops an unfinished listing. */
  async close(): Promise<void> {
    this.isClosed = true;
    await this.completion.catch(() => {});
  }

  private markFiles(fileIndexes: readonly number[]): void {
    for (const fileIndex of fileIndexes) this.referenceFlags[fileIndex] = 1;
  }

  private async listRoots(
    reportMeanSize: (size: number) => void,
    { ownPaths = new Set(), signal }: ListingOptions,
  ): Promise<void> {
    const ownFileIndexes: number[] = [];
    let maxMeanSize = 0;
    let sliceStart = performance.now();
    for (const [rootIndex, { bucket, path }] of this.roots.entries()) {
      const ownKeys = [...ownPaths].flatMap((own) => (own.startsWith(`${path}/`) ? own.slice(`${path}/`.length) : []));
      for await (const page of bucket.list({ signal })) {
        if (this.isClosed) throw new Error("the audit ended before its content was listed");
        const isFirstPage = this.fileCounts[rootIndex] === 0;
        for (const { key } of page) {
          if (ownKeys.includes(key)) ownFileIndexes.push(this.index.fileCount);
          else this.fileCounts[rootIndex]++;
          if (!this.index.add(rootIndex, key)) this.requiresIndex = true;
        }
        if (isFirstPage && page.length > 0) {
          const stride = Math.ceil(page.length / SAMPLED_FILE_COUNT) | 1;
          const sample = page.filter(({ size }, position) => size !== undefined || position % stride === 0);
          const sizes = await Promise.all(sample.map((entry) => getObjectSize(bucket, entry)));
          maxMeanSize = Math.max(maxMeanSize, sizes.reduce((sum, size) => sum + size) / sizes.length);
          if (rootIndex === this.roots.length - 1) reportMeanSize(maxMeanSize);
        } else if (performance.now() - sliceStart < TIME_SLICE_MS) continue;
        await yieldToEventLoop();
        signal?.throwIfAborted();
        sliceStart = performance.now();
      }
    }
    this.referenceFlags = new Uint8Array(this.index.fileCount);
    this.markFiles(ownFileIndexes);
    this.isComplete = true;
    reportMeanSize(maxMeanSize);
  }
}
