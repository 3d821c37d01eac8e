// Plain words for every check and every code.
import type { ErrorCode } from "../../core/errors.ts";
import type { CheckCode } from "../../core/verdict.ts";
import type { FindingCode } from "../findings.ts";

/** Each check's title, and what it shows when it passes. */
const CHECK_DESCRIPTIONS: Record<string, [title: string, proves: string]> = {
  format: ["Format", "the record is well-formed"],
  receipt_hash: ["Receipt hash", "the receipt is unchanged"],
  "receipt signature": ["Signature", "valid under the receipt's own key"],
  signature: ["Signature", "valid under a trusted key"],
  trust: ["Trust", "that key is a trusted one"],
  input: ["Input", "the content matches input_hash"],
  output: ["Output", "the content matches output_hash"],
  inclusion: ["Log", "a checkpoint signed by the issuer includes the receipt"],
  timestamp: ["Trusted time", "a trusted authority timestamped that checkpoint"],
  algorithm: ["Algorithm", "the content root algorithm is accepted"],
  canonical: ["Canonical form", "the payload is in canonical form"],
  subject: ["Subject", "the files are those that the Statement is about"],
  predicate_type: ["Predicate type", "the predicate type is the expected one"],
};

/** An error code needs an entry only if a check can have it. */
const CODE_DESCRIPTIONS: Record<FindingCode | Exclude<CheckCode, ErrorCode>, string> &
  Partial<Record<ErrorCode, string>> = {
  // Findings.
  "chain-gap": "Receipts are missing from a chain",
  "chain-fork": "A chain forks: two receipts follow the same one",
  "second-start": "An agent's chain starts a second time",
  "sequence-broken": "A sequence number is out of order",
  "id-conflict": "Two different receipts have the same id",
  "head-missing": "A head that must be here is not",
  "unknown-issuer": "An earlier audit names an issuer that no trusted key has",
  "required-check-skipped": "A required check did not run",
  "end-receipt-missing": "A call started, but has no receipt of its end",
  "content-erased": "Content was erased",
  "erased-content-present": "Content is recorded as erased, but is still there",
  "erasure-unlogged": "Content was erased, but the erasure is in no verified chain",
  "subject-unmatched": "No Statement is about a file that was given as a subject",
  "starts-mid-chain": "The start of a chain is not here",
  "unread-source": "A file that may hold records was not read",
  "empty-source": "A file is empty",
  "time-runs-back": "A receipt is dated before the one that it follows",
  "empty-content": "A start or erasure receipt has no content",
  "content-omitted": "A receipt came without its content, although others had theirs",
  "identical-copy": "A receipt appears twice, unchanged",
  "evidence-resolved": "Evidence that a Statement cites is here",
  "evidence-unresolved": "Evidence that a Statement cites is not here",

  // Logs and trusted time.
  "checkpoint-invalid": "The log's checkpoint is missing, malformed or not signed by the issuer",
  "checkpoint-unchecked": "A checkpoint was not compared, because a file of the archive was not read",
  "root-hash-mismatch": "The receipts are not those that a checkpoint covers",
  "checkpoint-size-differs": "The proof is for another checkpoint than the given one",
  "invalid-proof": "The proof is not in a format that we can read",
  "no-timestamp": "There is no timestamp",
  "no-tsa-root": "No time-stamping authority is trusted",
  "timestamp-invalid": "A timestamp is not valid",
  "timestamp-untrusted": "A timestamp is not from a trusted authority",
  "dated-after-timestamp": "A receipt is dated after a timestamp that covers it",
  "merge-delay-exceeded": "A receipt was logged long after its date",

  // The record's form.
  "unread-mention": "Text mentions a record that could not be read",
  "unknown-record": "This is not a receipt or an envelope",
  "unsupported-record": "This kind of signed record cannot be checked here",
  "invalid-receipt": "The receipt is malformed",
  "invalid-envelope": "The envelope is malformed",
  "invalid-statement": "The Statement is malformed",
  "invalid-profile": "The receipt's hashing profile is malformed",
  truncated: "The file is cut short",
  unreadable: "A file is damaged or cannot be read",

  // The text of a record, or of its content.
  "invalid-json": "The JSON is malformed",
  "duplicate-key": "The JSON has the same name twice in one object",
  "number-overflow": "A number is too large to have a value",
  "unsafe-integer": "An integer is too large to be held exactly",
  "too-deep": "The JSON is nested too deeply",
  "too-large": "It is larger than the limit",
  "unsupported-value": "It holds a value that JSON cannot",
  "invalid-utf8": "The text is not UTF-8",
  "lone-surrogate": "The text holds half a character",
  "too-many-non-starters": "The text has too many accents on one letter",
  "invalid-base64": "The base64 is malformed",

  // Signatures and trust.
  "receipt-hash-mismatch": "The receipt was changed after it was sealed",
  "signature-invalid": "The signature is not valid",
  "signed-message-differs": "The signature is over another spelling of the receipt's hash",
  unsigned: "The Statement is not signed",
  "invalid-key": "The key in the receipt is not usable",
  "no-signer": "The receipt has no key to compare with the trusted ones",
  "no-trusted-key": "No key is trusted, so nothing shows who signed",
  "untrusted-signer": "It was signed with a key that is not trusted",
  "key-revoked": "It was signed with a revoked key",
  "agent-not-allowed": "The key may not sign for this agent",
  "outside-key-period": "It is dated outside the key's period",

  // Content.
  "no-content": "No content was given",
  erased: "The content was erased, under a signed erasure",
  "content-missing": "The content is not among the files",
  "content-mismatch": "The content is not what was signed for",
  "content-or-salt-mismatch": "Either the content or the secret is wrong",
  "content-not-bytes": "The content is text, where the receipt is about bytes",
  "content-not-text": "The content is a JSON value, where the receipt is not about JSON",
  "content-unused": "The record has no use for this content",
  "copies-differ": "One copy of the content matches, and another does not",
  "too-many-copies": "Too many files could be this content",
  "integers-rounded": "The content matches only with its large integers rounded",
  "profile-missing": "The receipt does not say how its content was hashed",
  "unsigned-digest": "The content matches, but the record is not known to be signed",
  "salt-missing": "The content cannot be checked without its secret",
  "salt-wrong": "None of the secrets is the right one",
  "salt-invalid": "The secret has the wrong length",
  "salt-unexpected": "A secret was given for content that has none",
  "unknown-salt-derivation": "The salt was made in a way that we do not know",

  // Statements.
  "subject-mismatch": "A file is not the one that the Statement is about",
  "no-subject": "The Statement is about nothing",
  "unknown-digest": "The subject has no digest of a kind that we compare",
  "unknown-algorithm": "The Statement names an algorithm that we do not know",
  "legacy-refused": "The Statement uses the legacy algorithm, which was not allowed",
  "not-canonical": "The Statement is not in canonical form",
  "plain-dsse": "This kind of Statement has no canonical form",
  "predicate-type-differs": "The Statement is of another type than the expected one",
};

export const getCheckTitle = (check: string): string => CHECK_DESCRIPTIONS[check]?.[0] ?? check;

/** What a check of this kind of record shows when it passes. */
export function describePassedCheck(check: string, kind: string): string {
  return (CHECK_DESCRIPTIONS[`${kind} ${check}`] ?? CHECK_DESCRIPTIONS[check])[1];
}

/** With `check`, it names the side, where the same code could be about either. */
export function describeCause(code: string, check?: string): string {
  const description = CODE_DESCRIPTIONS[code as CheckCode] ?? code;
  const isContentCheck = check === "input" || check === "output" || (check === "subject" && code.startsWith("content"));
  return isContentCheck
    ? `${getCheckTitle(check)}: ${description.replace(/^./, (first) => first.toLowerCase())}`
    : description;
}
