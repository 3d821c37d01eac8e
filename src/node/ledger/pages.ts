// Reads a directory store in pages. The caller holds the lock.
//
// Pruning moves lines within a segment, so a cursor names its last line by digest as well as by position.
import { encodeUtf8 } from "../../core/bytes.ts";
import { createInvalidArgumentError, quoteText } from "../../core/errors.ts";
import { hash } from "../../hash/hash.ts";
import { MAX_PAGE_BYTES, MAX_PAGE_RECEIPTS, type ReceiptPage } from "../../ledger/store.ts";
import type { SegmentIndex } from "./segment-index.ts";
import { getFileSize, getSegmentPath, type Position, readLineAt, readLines } from "./segments.ts";

const computeLineDigest = (text: string): string => hash(encodeUtf8(text), "binary");

/** Returns the position of a cursor's line, or undefined if that line is gone. In a moved segment, it is the end. */
export function resolveCursor(index: SegmentIndex, cursor: string): Position | undefined {
  const match = /^(\d+) (\d+) (sha256:\w+)$/.exec(cursor);
  if (!match) throw createInvalidArgumentError(`the cursor ${quoteText(cursor)} is not from this store`);
  const [segment, offset, digest] = [Number(match[1]), Number(match[2]), match[3]];
  const path = getSegmentPath(index.directory, segment);
  const text = readLineAt(path, offset);
  if (text === undefined) return segment < index.segment ? [segment, Infinity] : undefined;
  if (computeLineDigest(text) === digest) return [segment, offset];
  for (const line of readLines(path)) if (computeLineDigest(line.text) === digest) return [segment, line.offset];
  return undefined;
}

/** Returns the receipts after `cursor` and before `end`, from one segment, or undefined if there are none. */
export function readPage(index: SegmentIndex, cursor: string | undefined, end: Position): ReceiptPage | undefined {
  let [segment, previousOffset] = (cursor !== undefined && resolveCursor(index, cursor)) || [1, -1];
  for (; segment <= end[0]; segment++, previousOffset = -1) {
    const path = getSegmentPath(index.directory, segment);
    if (!getFileSize(path)) continue;
    const texts: string[] = [];
    let [byteCount, lastText, lastOffset] = [0, "", 0];
    for (const { text, offset, bytes } of readLines(path, Math.max(previousOffset, 0))) {
      if (segment === end[0] && offset >= end[1]) break;
      if (offset === previousOffset || text.trim() === "") continue;
      [byteCount, lastText, lastOffset] = [byteCount + bytes.length, text, offset];
      if (texts.push(text.trim()) === MAX_PAGE_RECEIPTS || byteCount >= MAX_PAGE_BYTES) break;
    }
    if (texts.length > 0) return { texts, cursor: `${segment} ${lastOffset} ${computeLineDigest(lastText)}` };
  }
  return undefined;
}
