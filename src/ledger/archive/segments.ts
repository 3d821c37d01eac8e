// An archive's segments: JSON Lines, each named after the leaf index of its first receipt.
import { decodeUtf8 } from "../../core/bytes.ts";
import { getSegmentKey } from "../../log/layout.ts";
import { parseReceiptSummary, type ReceiptSummary } from "../store.ts";
import { type VerifiedReceipt, verifyStoredReceipts } from "../verify-stored.ts";
import type { ArchiveBucket } from "./archive-bucket.ts";
import { findSegments } from "./id-index.ts";

export interface LoggedReceipt extends ReceiptSummary {
  leafIndex: number;
  text: string;
}

export async function readSegmentLines(archive: ArchiveBucket, firstIndex: number): Promise<string[] | undefined> {
  const bytes = await archive.read(getSegmentKey(firstIndex));
  const lines = bytes && decodeUtf8(bytes).split("\n");
  return lines?.map((line) => line.trim()).filter(Boolean);
}

/** Yields consecutive segments until one is absent. A receipt whose hash or signature is bad is `archive-mismatch`. */
export async function* readSegments(archive: ArchiveBucket, firstIndex: number): AsyncGenerator<VerifiedReceipt[]> {
  for (let index = firstIndex; ; ) {
    const lines = await readSegmentLines(archive, index);
    if (!lines) return;
    if (lines.length === 0) throw archive.createMismatchError(`${getSegmentKey(index)} is empty`);
    yield (await verifyStoredReceipts(lines, archive.engine)).map((receipt, lineIndex) => {
      if (!("problem" in receipt)) return receipt;
      throw archive.createMismatchError(`${getSegmentKey(index)}, line ${lineIndex + 1}: ${receipt.problem}`);
    });
    index += lines.length;
  }
}

/** Yields the receipts that have `id`, in log order. Only a ledger that does not check ids can repeat one. */
export async function* findLoggedReceipts(
  archive: ArchiveBucket,
  treeSize: number,
  id: string,
): AsyncGenerator<LoggedReceipt> {
  for await (const firstIndex of findSegments(archive, treeSize, id)) {
    const lines = await readSegmentLines(archive, firstIndex);
    if (!lines) throw archive.createMismatchError(`${getSegmentKey(firstIndex)} is missing`);
    for (const [lineIndex, text] of lines.entries()) {
      const summary = parseReceiptSummary(text);
      if (summary?.id === id) yield { ...summary, leafIndex: firstIndex + lineIndex, text };
    }
  }
}
