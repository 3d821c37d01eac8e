// Accepts a receipt's missing content if a tombstone shows that its issuer erased it.
import { type Check, computeVerdict, createSkippedCheck } from "../../core/verdict.ts";
import { SIDES } from "../../records/receipt/format.ts";
import type { ReceiptResult } from "../../records/receipt/verify.ts";
import { type RecordResult, type VerifierSettings, verifyRecord } from "../../records/verify.ts";
import { readErasedReceipt } from "../result-rows.ts";
import type { ResultRow } from "../task.ts";
import type { BucketContentResolver } from "./resolver.ts";

const ERASED = /* @__PURE__ */ createSkippedCheck("erased", "its issuer erased the content, and signed that erasure");

/** An erasure that was interrupted may have deleted the salt key and not yet the content. */
const isExplainedByErasure = (check: Check | undefined): boolean =>
  check?.code === "content-missing" || check?.code === "salt-missing" || check?.code === "salt-wrong";

export function mayBeErased(result: RecordResult): result is ReceiptResult {
  return (
    result.kind === "receipt" &&
    result.link?.holds === true &&
    SIDES.some((side) => isExplainedByErasure(result.checks[side]))
  );
}

/** If `result` has a valid tombstone, this updates its checks and verdict, and returns the tombstone. */
export async function applyErasure(
  result: RecordResult,
  content: BucketContentResolver,
  settings: VerifierSettings,
): Promise<ResultRow["tombstone"]> {
  if (!mayBeErased(result)) return undefined;
  for (const text of await content.findTombstones(result.id as string)) {
    const erasure = await verifyRecord(text, settings, {});
    if (erasure.kind !== "receipt" || erasure.verdict !== "verified" || erasure.issuer !== result.issuer) continue;
    const erased = readErasedReceipt(text);
    if (!erased || !erasure.link || erased.id !== result.id || erased.receiptHash !== result.link?.hash) continue;
    for (const side of SIDES) if (isExplainedByErasure(result.checks[side])) result.checks[side] = ERASED;
    result.verdict = computeVerdict(result.checks);
    const { id = "", link, timestamp } = erasure;
    return { id, receiptHash: link.hash, reason: erased.reason, timestamp };
  }
  return undefined;
}
