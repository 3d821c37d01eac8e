import { decodeUtf8 } from "../../core/bytes.ts";
import { RECORD_MARKERS } from "../../records/classify.ts";
import type { FileWindow } from "./file-window.ts";

/** No signed record is shorter, so the usual metadata needs no search. */
const MIN_RECORD_BYTES = 128;

export const RECORD_IN_METADATA = "a comment or an extended header of the container mentions a record, and is not read";

/** Whether a range of comments or extra fields, which no tool extracts, has a record's key in it. */
export function hasRecordInMetadata(window: FileWindow, start: number, end: number): boolean {
  if (end - start < MIN_RECORD_BYTES) return false;
  const text = decodeUtf8(window.readBytes(start, end - start));
  return RECORD_MARKERS.some((marker) => text.includes(`"${marker}`));
}
