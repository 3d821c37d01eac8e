// Converts the verifier's results into rows.
import { catchValidationError } from "../core/errors.ts";
import type { Content } from "../core/stage.ts";
import type { Check, Verification } from "../core/verdict.ts";
import { parseFullReceipt } from "../records/read.ts";
import type { ReceiptResult } from "../records/receipt/verify.ts";
import { getCitedRoot } from "../records/statement/evidence.ts";
import type { StatementVerification } from "../records/statement/verify.ts";
import type { RecordResult } from "../records/verify.ts";
import type { TaskRecord } from "./record-groups.ts";
import type { RecordOutcome, ResultRow, StatementDetails } from "./task.ts";

const MAX_CACHED_OUTCOME_COUNT = 6;

const toOptionalString = (value: unknown): string | undefined => (typeof value === "string" ? value : undefined);

function areChecksEqual(a: Check | undefined, b: Check | undefined): boolean {
  return (
    a === b ||
    (a?.status === b?.status &&
      a?.code === b?.code &&
      a?.message === b?.message &&
      a?.hint === b?.hint &&
      a?.remedy?.value === b?.remedy?.value)
  );
}

function areVerificationsEqual(a: Verification, b: Verification): boolean {
  for (const name in a.checks) if (!areChecksEqual(a.checks[name], b.checks[name])) return false;
  for (const name in b.checks) if (a.checks[name] === undefined) return false;
  return (
    a.limitations.length === b.limitations.length && a.limitations.every((text, index) => text === b.limitations[index])
  );
}

/** Deduplicates recent outcomes, so that structured cloning copies each only once. */
export class OutcomeCache {
  private readonly outcomes: RecordOutcome[] = [];

  intern(result: RecordOutcome): RecordOutcome {
    const { kind, signer, issuer, verdict, checks, limitations } = result;
    for (const cached of this.outcomes) {
      const hasSameSigner = cached.kind === kind && cached.signer === signer && cached.issuer === issuer;
      if (hasSameSigner && areVerificationsEqual(cached, result)) return cached;
    }
    const outcome = { kind, signer, issuer, verdict, checks, limitations };
    if (this.outcomes.unshift(outcome) > MAX_CACHED_OUTCOME_COUNT) this.outcomes.pop();
    return outcome;
  }
}

function getStatementDetails(result: StatementVerification): StatementDetails {
  const { root, statement, contentRootAlg = null, subjects } = result;
  const references = statement?.predicate?.evidenceRefs;
  const citedRoots = Array.isArray(references) ? references.map((reference) => getCitedRoot(reference) ?? null) : [];
  return { root, contentRootAlg, predicateType: statement?.predicateType, subjects, citedRoots };
}

/** Returns undefined unless `text` is an erasure receipt. */
export function readErasedReceipt(text: Content): ResultRow["erasedReceipt"] {
  const { erased_receipt: erased, reason } = Object(catchValidationError(() => parseFullReceipt(text).decision));
  if (typeof erased?.id !== "string") return undefined;
  return { id: erased.id, receiptHash: toOptionalString(erased.receipt_hash), reason: toOptionalString(reason) };
}

function addReceiptMembers(row: ResultRow, result: ReceiptResult, { text, recordIndex }: TaskRecord): void {
  const { decision, hintBytes } = result;
  row.id = result.id;
  row.agent = result.agent;
  row.timestamp = result.timestamp;
  row.link = result.link;
  row.inputHash = toOptionalString(decision?.input_hash);
  if (decision?.started_call) {
    const { id, input_hash: inputHash } = Object(decision.started_call);
    if (typeof id === "string" && typeof inputHash === "string") row.startedCall = { id, inputHash };
  }
  const erasedReceipt = decision?.erased_receipt ? readErasedReceipt(text) : undefined;
  if (erasedReceipt) row.erasedReceipt = erasedReceipt;
  if (result.inclusion) row.inclusion = result.inclusion;
  if (result.trustedTimestamp) row.trustedTimestamp = result.trustedTimestamp;
  if (hintBytes) row.hintRequest = { recordIndex, byteCount: hintBytes };
}

/** Optional members are omitted rather than undefined, since each costs time to clone. */
export function createResultRow(result: RecordResult, record: TaskRecord, outcomes: OutcomeCache): ResultRow {
  const row: ResultRow = { valueIndex: record.valueIndex, outcome: outcomes.intern(result) };
  if (result.kind === "receipt") addReceiptMembers(row, result, record);
  else if (result.kind === "statement") row.statement = getStatementDetails(result);
  if (record.pointer !== undefined) row.pointer = record.pointer;
  return row;
}
