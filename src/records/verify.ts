// The entry point of verification, shared by the library, the command, queue workers and the page.
import { expectReceiptHashError } from "../core/errors.ts";
import { type CheckCode, createIncompleteCheck, createMalformedResult, type Verification } from "../core/verdict.ts";
import { isContent } from "../hash/any-content.ts";
import { type ProofSettings, verifyProof } from "./proof/verify.ts";
import {
  type ParsedRecord,
  parseFullReceipt,
  type RecordReadOptions,
  readRecordText,
  readRecordValue,
} from "./read.ts";
import type { ReceiptContentResolver } from "./receipt/content-check.ts";
import { type ReceiptResult, verifyParsedReceipt } from "./receipt/verify.ts";
import type { SubjectSources } from "./statement/subjects.ts";
import { type StatementSettings, type StatementVerification, verifyParsedEnvelope } from "./statement/verify.ts";

export type VerifierSettings = ProofSettings & StatementSettings & RecordReadOptions;

/** Where the content that records name is found. */
export type ContentResolver = ReceiptContentResolver & SubjectSources;

export interface UnknownVerification extends Verification<"format"> {
  kind: "unknown";
}

export type RecordResult = ReceiptResult | StatementVerification | UnknownVerification;

const createUnknownResult = (code: CheckCode, message: string): UnknownVerification => ({
  kind: "unknown",
  ...createMalformedResult({ code, message }),
});

/**
 * Verifies a record of any kind, given as JSON text or as a value. An invalid record gives a result. It throws only for
 * invalid settings, a failing stream or a lack of memory. The record has been read by the time this returns, unless
 * the caller has `parsed` it already.
 */
export function verifyRecord(
  record: unknown,
  settings: VerifierSettings,
  content: ContentResolver,
  parsed?: ParsedRecord,
): RecordResult | Promise<RecordResult> {
  try {
    parsed ??= isContent(record) ? readRecordText(record, settings) : readRecordValue(record);
  } catch (error) {
    const { code, message } = expectReceiptHashError(error);
    if (code === "out-of-memory") throw error;
    return createUnknownResult(code, message);
  }
  switch (parsed.shape) {
    case "receipt":
      if (settings.hints) parsed.receipt.parseAllMembers = () => parseFullReceipt(record);
      return verifyParsedReceipt(parsed.receipt, parsed.inline, content, settings);
    case "proof":
      return verifyProof(parsed.value as Record<string, unknown>, content, settings);
    case "envelope":
      return verifyParsedEnvelope(parsed.value, content, settings);
    case "bare statement":
      return {
        kind: "statement",
        ...createMalformedResult({
          code: "unsigned",
          message: "this Statement is unsigned: it is in no DSSE envelope",
        }),
      };
    case "message bundle": {
      const message = "this Sigstore bundle signs a file, not a Statement; check it with cosign verify-blob";
      const format = createIncompleteCheck("unsupported-record", message);
      return { kind: "statement", verdict: "incomplete", checks: { format }, limitations: [] };
    }
    case "ambiguous":
      return createUnknownResult("invalid-envelope", "the record is both an envelope and a receipt with its content");
    default:
      return createUnknownResult(
        "unknown-record",
        "this is not a receipt, a receipt with its content, a DSSE envelope or a bundle",
      );
  }
}
