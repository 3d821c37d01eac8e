// What a JSON value is meant as, however malformed it may be.
import { isObject } from "../hash/json/values.ts";
import { PROOF_FORMAT } from "./proof/format.ts";
import { isEnvelopeLike } from "./statement/dsse.ts";

export type RecordShape =
  | "receipt"
  | "receipt with content"
  | "proof"
  | "envelope"
  | "bare statement"
  | "message bundle"
  | "ambiguous"
  | "unknown";

/** Text that has neither of these holds no record that we know. */
export const RECORD_MARKERS = ["receipt_hash", "payloadType"];

export function classifyRecord(value: unknown): RecordShape {
  if (!isObject(value)) return "unknown";
  if ("receipt_hash" in value) return "receipt";
  // A reader could believe the half that we did not check.
  if ("receipt" in value && isEnvelopeLike(value)) return "ambiguous";
  if (value.format === PROOF_FORMAT) return "proof";
  if ("receipt" in value) return "receipt with content";
  if (isEnvelopeLike(value)) return "envelope";
  if (isObject(value.messageSignature)) return "message bundle";
  if (value.type === "decision_receipt" || (isObject(value.decision) && "signature" in value)) return "receipt";
  return "predicateType" in value && ("_type" in value || "subject" in value) ? "bare statement" : "unknown";
}
