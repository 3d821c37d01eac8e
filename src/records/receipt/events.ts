// Receipts that a ledger writes about other receipts. They have empty content under unsalted `binary`, and no files.
import { encodeUtf8 } from "../../core/bytes.ts";
import { DIGEST_PREFIX_LENGTH, type Digest } from "../../core/digest.ts";
import { hash } from "../../hash/hash.ts";

/** The objects of one receipt in a content bucket have the keys `ID.SUFFIX`. */
export const CONTENT_SUFFIXES = ["input", "output", "salt-key", "tombstone"] as const;
export type ContentSuffix = (typeof CONTENT_SUFFIXES)[number];

/** The ids that a ledger with a content bucket accepts. */
export const CONTENT_ID_PATTERN = /^[\w-]{1,200}$/;

function deriveId(prefix: string, source: string): string {
  const digest = hash(encodeUtf8(source), "binary");
  return `${prefix}-${digest.slice(DIGEST_PREFIX_LENGTH, DIGEST_PREFIX_LENGTH + 32).toUpperCase()}`;
}

/** Deterministic, so that a retried call has one start receipt. */
export function deriveStartReceiptId(callId: string): string {
  return deriveId("START", callId);
}

/** Deterministic, so that a repeated erasure has one receipt. `receipt_hash` is null if the content had no receipt. */
export function deriveErasureReceiptId({ id, receipt_hash }: { id: string; receipt_hash: Digest | null }): string {
  return deriveId("ERASURE", `${receipt_hash} ${id}`);
}
