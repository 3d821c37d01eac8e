// The results of the verify functions.
import type { ErrorCode } from "./errors.ts";
import type { Remedy } from "./remedy.ts";

export type Verdict = "verified" | "incomplete" | "failed";

/** Why a check did not pass. The codes are stable, and docs/verify.md describes each. */
export type CheckCode =
  | ErrorCode
  | "unknown-record"
  | "unsupported-record"
  | "unread-mention"
  | "truncated"
  | "receipt-hash-mismatch"
  | "signature-invalid"
  | "signed-message-differs"
  | "unsigned"
  | "no-signer"
  | "no-trusted-key"
  | "untrusted-signer"
  | "key-revoked"
  | "agent-not-allowed"
  | "outside-key-period"
  | "no-content"
  | "empty-content"
  | "content-missing"
  | "content-mismatch"
  | "content-or-salt-mismatch"
  | "content-not-bytes"
  | "content-not-text"
  | "content-unused"
  | "copies-differ"
  | "too-many-copies"
  | "integers-rounded"
  | "profile-missing"
  | "unsigned-digest"
  | "unknown-salt-derivation"
  | "erased"
  | "checkpoint-invalid"
  | "root-hash-mismatch"
  | "checkpoint-size-differs"
  | "no-timestamp"
  | "no-tsa-root"
  | "timestamp-invalid"
  | "timestamp-untrusted"
  | "required-check-skipped"
  | "subject-mismatch"
  | "no-subject"
  | "unknown-digest"
  | "legacy-refused"
  | "not-canonical"
  | "plain-dsse"
  | "predicate-type-differs";

export interface Check {
  /** `incomplete`: it was requested and could not run. `skipped`: it was not requested, or does not apply. */
  readonly status: "passed" | "failed" | "incomplete" | "skipped";
  readonly code?: CheckCode;
  /** The cause. It names no command-line flag and no control of the page. */
  readonly message?: string;
  readonly remedy?: Remedy;
  /** For a digest mismatch: the variant that would have matched. It never changes a verdict. */
  readonly hint?: string;
}

export interface Verification<Name extends string = string> {
  verdict: Verdict;
  checks: Partial<Record<Name, Check>>;
  /** What this result cannot show, whatever the verdict. */
  limitations: readonly string[];
}

export const PASSED: Check = /* @__PURE__ */ Object.freeze({ status: "passed" });

export function createFailedCheck(code: CheckCode, message: string, remedy?: Remedy): Check {
  return { status: "failed", code, message, ...(remedy && { remedy }) };
}

export function createIncompleteCheck(code: CheckCode, message: string, remedy?: Remedy): Check {
  return { status: "incomplete", code, message, ...(remedy && { remedy }) };
}

export function createSkippedCheck(code: CheckCode, message: string): Check {
  return { status: "skipped", code, message };
}

export function computeVerdict(checks: Verification["checks"]): Verdict {
  let verdict: Verdict = "verified";
  for (const name in checks) {
    const status = checks[name]?.status;
    if (status === "failed") return status;
    if (status === "incomplete") verdict = status;
  }
  return verdict;
}

/** The result for a record that is too malformed for any other check. */
export function createMalformedResult(
  { code, message }: { code: CheckCode; message: string },
  remedy?: Remedy,
): Verification<"format"> {
  return { verdict: "failed", checks: { format: createFailedCheck(code, message, remedy) }, limitations: [] };
}
