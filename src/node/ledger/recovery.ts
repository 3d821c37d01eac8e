// Indexes what other writers have added to a directory, and repairs what a crash left. The caller holds the lock.
import { fdatasyncSync, ftruncateSync, readdirSync, readFileSync, unlinkSync } from "node:fs";
import { join } from "node:path";
import { LF } from "../../core/characters.ts";
import { quoteText, type ReceiptHashError } from "../../core/errors.ts";
import { TimeSlicer } from "../../core/event-loop.ts";
import { isSegmentName } from "../../ledger/directory-layout.ts";
import { checkFormat, createDamagedError, parseReceiptSummary, STORE_FORMAT } from "../../ledger/store.ts";
import { syncDirectory } from "../durable.ts";
import { CHUNK_SIZE } from "../files.ts";
import type { DirectoryLock } from "./directory-lock.ts";
import { IdIndex } from "./id-index.ts";
import { parsePrunedLine, SegmentIndex } from "./segment-index.ts";
import {
  formatSegmentName,
  getFileSize,
  getSegmentPath,
  listSegments,
  readAt,
  readLines,
  replaceFile,
  withFile,
  writeAt,
} from "./segments.ts";

const FORMAT_PREFIX = "receipt-hash ledger, format";

/** Returns undefined for a directory that is not a ledger yet. */
function readFormat(directory: string): number | undefined {
  const path = join(directory, "FORMAT");
  if (getFileSize(path)) {
    const text = readFileSync(path, "utf8").trim();
    if (!text.startsWith(FORMAT_PREFIX))
      throw createDamagedError(`${directory} is not a ledger: its file FORMAT belongs to another program`);
    const format = Number.parseInt(text.slice(FORMAT_PREFIX.length), 10);
    checkFormat(format, `the ledger ${directory}`);
    return format;
  }
  const foreignName = readdirSync(directory).find((name) => /\.jsonl(?:\.gz)?$/i.test(name) && !isSegmentName(name));
  if (foreignName === undefined) return undefined;
  const remedy = `to continue its chains, name it ${formatSegmentName(1)}; otherwise use an empty directory`;
  throw createDamagedError(`${directory} is not a ledger, but holds ${quoteText(foreignName)}: ${remedy}`);
}

function createLostReceiptsError(path: string): ReceiptHashError {
  const problem = getFileSize(path) === undefined ? "is missing" : "is truncated";
  const remedy = "put it back; or stop all writers, delete INDEX and LOCK, and run restore";
  return createDamagedError(`${path} ${problem}, so continuing could fork a chain: ${remedy}`);
}

/**
 * Indexes the current segment from `index.size` on. In the last segment, `committedSize` is where the acknowledged
 * bytes end, if that is known, and indexing stops at damage that a crash can cause.
 */
async function scanSegment(index: SegmentIndex, isLast: boolean, committedSize: number | undefined): Promise<void> {
  const slicer = new TimeSlicer(undefined);
  for (const { text, bytes, offset, isTerminated } of readLines(index.segmentPath, index.size)) {
    const summary = parseReceiptSummary(text);
    if (summary) {
      index.setHead(summary.agent);
      index.addId(summary.id, index.segment, offset);
    } else if (text.trim() !== "") {
      // A killed writer leaves an incomplete last line. A power cut can also leave zeroed blocks in the last batch.
      const isUnacknowledged =
        committedSize !== undefined && bytes.includes(0) ? offset >= committedSize : !isTerminated;
      if (isLast && isUnacknowledged) return;
      const problem = isTerminated || isLast ? "has a line that is no receipt" : "is truncated";
      throw createDamagedError(`${index.segmentPath} ${problem}, at byte ${offset}; restore the file from a copy`);
    }
    index.advancePosition(bytes.length + 1);
    const pause = slicer.addWork(bytes.length);
    if (pause) await pause;
  }
}

/** Makes the last segment end where indexing stopped, and makes it durable from `committedSize` on. */
async function repairSegment({ directory, segmentPath, size }: SegmentIndex, committedSize = size): Promise<void> {
  if (size === 0) unlinkSync(segmentPath);
  else {
    withFile(segmentPath, "r+", (descriptor) => {
      // A receipt that lacks only its line feed may have been acknowledged.
      writeAt(descriptor, size - 1, Uint8Array.of(LF));
      ftruncateSync(descriptor, size);
      // After a failed sync, Linux marks the pages clean and a second sync succeeds. Only rewriting them is safe.
      for (let offset = committedSize; offset < size; offset += CHUNK_SIZE)
        writeAt(descriptor, offset, readAt(descriptor, offset, CHUNK_SIZE));
      fdatasyncSync(descriptor);
    });
  }
  await syncDirectory(directory);
}

/** Indexes the segments up to the index's position again, with new ids. The heads in absent segments are kept. */
export async function rebuildIds(index: SegmentIndex, lock: DirectoryLock): Promise<void> {
  index.ids = new IdIndex(index.directory);
  index.prunedSize = getFileSize(index.prunedPath) ?? 0;
  for (const { text, offset } of index.prunedSize > 0 ? readLines(index.prunedPath) : []) {
    const [id] = parsePrunedLine(text) ?? [];
    if (id !== undefined) index.addPrunedId(id, offset);
  }
  const lastSegment = index.segment;
  for (const segment of listSegments(index.directory).filter((segment) => segment < lastSegment)) {
    index.startSegment(segment);
    await scanSegment(index, false, undefined);
  }
  index.startSegment(lastSegment);
  await scanNewLines(index, lock);
  await index.save();
}

async function scanNewLines(index: SegmentIndex, lock: DirectoryLock): Promise<void> {
  const committed = lock.readCommitPosition();
  const segments = listSegments(index.directory).filter((segment) => segment >= index.segment);
  const committedPath = committed?.[1] ? getSegmentPath(index.directory, committed[0]) : undefined;
  if (committedPath && getFileSize(committedPath) === undefined) throw createLostReceiptsError(committedPath);
  for (const [count, segment] of segments.entries()) {
    if (count > 0) index.startSegment(index.segment + 1);
    if (segment !== index.segment) throw createLostReceiptsError(index.segmentPath);
    const isLast = count === segments.length - 1;
    const committedSize = committed && (committed[0] === segment ? committed[1] : 0);
    await scanSegment(index, isLast, committedSize);
    const isIntact = index.size === committedSize && index.size === getFileSize(index.segmentPath);
    if (isLast && (index.size === 0 || !isIntact)) await repairSegment(index, committedSize);
  }
  lock.writeCommitPosition([index.segment, index.size], { flush: !committed });
}

/** Returns the directory's current index. `known` is the one from this store's last transaction, and may be modified. */
export async function refreshIndex(
  directory: string,
  known: SegmentIndex | undefined,
  lock: DirectoryLock,
): Promise<SegmentIndex> {
  const prunedSize = getFileSize(`${directory}/PRUNED`) ?? 0;
  const knownFileSize = (known && getFileSize(known.segmentPath)) ?? -1;
  const isKnownValid = known?.prunedSize === prunedSize && knownFileSize >= known.size;
  const isUnchanged = isKnownValid && knownFileSize === known.size;
  if (isUnchanged && getFileSize(getSegmentPath(directory, known.segment + 1)) === undefined) return known;

  const format = readFormat(directory);
  let index = isKnownValid ? known : SegmentIndex.load(directory);
  if (index && index !== known && (index.prunedSize ?? 0) === prunedSize) {
    if ((getFileSize(index.segmentPath) ?? 0) < index.size) throw createLostReceiptsError(index.segmentPath);
    if (!index.matchesAnchor()) index = undefined;
  }
  index ??= new SegmentIndex(directory);
  // The sizes differ for an INDEX of format 1, and after an interrupted pruning.
  if (index.prunedSize === prunedSize && index.ids.isLogCurrent()) await scanNewLines(index, lock);
  else if (index === known) return refreshIndex(directory, undefined, lock);
  else await rebuildIds(index, lock);
  if (format !== STORE_FORMAT) await replaceFile(directory, "FORMAT", `${FORMAT_PREFIX} ${STORE_FORMAT}\n`);
  if (index.isSaveDue) await index.save();
  return index;
}
