// Prunes one segment of a directory store. The caller holds the lock.
//
// The ids go to PRUNED first, and then the segment is replaced. After a crash in between, PRUNED is longer than INDEX
// says, which makes the next transaction rebuild the index.
import { createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import { LF } from "../../core/characters.ts";
import { TimeSlicer } from "../../core/event-loop.ts";
import { type PruneSelector, parseReceiptSummary, type ReceiptSummary } from "../../ledger/store.ts";
import { CHUNK_SIZE } from "../files.ts";
import type { PrunedLine, SegmentIndex } from "./segment-index.ts";
import {
  appendDurably,
  formatSegmentName,
  getRewritePath,
  getSegmentPath,
  readLines,
  replaceFile,
} from "./segments.ts";

function isHead(index: SegmentIndex, agent: string, segment: number, offset: number): boolean {
  const head = index.heads.get(agent);
  return head?.[0] === segment && head[1] === offset;
}

/** Writes the other lines to the rewrite file, and indexes them at their new offsets. Returns its size. */
async function copyKeptLines(index: SegmentIndex, segment: number, pruned: Map<number, unknown>): Promise<number> {
  let size = 0;
  function* readKeptLines(): Generator<Buffer> {
    for (const { text, offset, bytes } of readLines(getSegmentPath(index.directory, segment))) {
      if (pruned.has(offset)) continue;
      // A damaged line is kept, since it is in no archive and may be repaired.
      const summary = parseReceiptSummary(text);
      if (summary) index.addId(summary.id, segment, size);
      if (summary && isHead(index, summary.agent, segment, offset)) index.heads.set(summary.agent, [segment, size]);
      size += bytes.length + 1;
      yield Buffer.concat([bytes, Uint8Array.of(LF)]);
    }
  }
  const options = { flush: true, highWaterMark: CHUNK_SIZE };
  await pipeline(readKeptLines, createWriteStream(getRewritePath(index.directory), options));
  return size;
}

async function appendPrunedLines(index: SegmentIndex, receipts: Iterable<ReceiptSummary>): Promise<void> {
  const startSize = index.prunedSize ?? 0;
  // The leading line feed ends any line that a crash left incomplete.
  let [text, size] = ["\n", startSize + 1];
  for (const { id, receiptHash, agent } of receipts) {
    const line = `${JSON.stringify([id, receiptHash, agent] satisfies PrunedLine)}\n`;
    index.addPrunedId(id, size);
    text += line;
    size += Buffer.byteLength(line);
  }
  await appendDurably(index.directory, index.prunedPath, startSize, Buffer.from(text));
  index.prunedSize = size;
}

/** Prunes the selected lines that start before `endOffset`. If it throws, `index` is invalid. */
export async function pruneSegment(
  index: SegmentIndex,
  segment: number,
  endOffset: number,
  select: PruneSelector,
): Promise<{ prunedCount: number; isStopped: boolean }> {
  const pruned = new Map<number, ReceiptSummary>();
  const slicer = new TimeSlicer(undefined);
  let isStopped = false;
  for (const { text, offset } of readLines(getSegmentPath(index.directory, segment))) {
    if (isStopped || offset >= endOffset) break;
    const summary = parseReceiptSummary(text);
    const action = summary && select(summary);
    if (summary && action === "prune" && !isHead(index, summary.agent, segment, offset)) pruned.set(offset, summary);
    isStopped = action === "stop";
    const pause = slicer.addWork(text.length);
    if (pause) await pause;
  }
  if (pruned.size > 0) {
    const size = await copyKeptLines(index, segment, pruned);
    await appendPrunedLines(index, pruned.values());
    await replaceFile(index.directory, formatSegmentName(segment));
    if (segment === index.segment) index.size = size;
    await index.save();
  }
  return { prunedCount: pruned.size, isStopped };
}
