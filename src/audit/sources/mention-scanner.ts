import type { Platform } from "../../buckets/platform.ts";
import { concatBytes, EMPTY_BYTES, encodeUtf8 } from "../../core/bytes.ts";
import { RECORD_MARKERS } from "../../records/classify.ts";

/** Each marker in UTF-8, and in UTF-16 and UTF-32 of either byte order. */
const NEEDLES = /* @__PURE__ */ ["", "\0", "\0\0\0"].flatMap((padding) =>
  RECORD_MARKERS.map((marker) => encodeUtf8([...marker].join(padding))),
);
const MAX_NEEDLE_BYTES = 48;

/** Searches a file's chunks for the names that every record contains, as would a CSV export or a database. */
export class MentionScanner {
  private tail: Uint8Array = EMPTY_BYTES;
  private readonly platform: Platform;

  constructor(platform: Platform) {
    this.platform = platform;
  }

  /** Returns whether a marker ends in `chunk`. */
  scanChunk(chunk: Uint8Array): boolean {
    if (this.containsMarker(chunk)) return true;
    const boundary = concatBytes([this.tail, chunk.subarray(0, MAX_NEEDLE_BYTES)]);
    this.tail = new Uint8Array((chunk.length < MAX_NEEDLE_BYTES ? boundary : chunk).subarray(-MAX_NEEDLE_BYTES));
    return this.containsMarker(boundary);
  }

  private containsMarker(bytes: Uint8Array): boolean {
    return NEEDLES.some((needle) => this.platform.find(bytes, needle, 0) >= 0);
  }
}

export async function scanForMentions(chunks: AsyncIterable<Uint8Array>, platform: Platform): Promise<boolean> {
  const scanner = new MentionScanner(platform);
  for await (const chunk of chunks) if (scanner.scanChunk(chunk)) return true;
  return false;
}
