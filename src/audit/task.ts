// The unit of work and its result. Both are plain data, so they can go to a thread, a queue or a resume file.
import type { Digest } from "../core/digest.ts";
import type { Verification } from "../core/verdict.ts";
import type { ProofDetails } from "../records/proof/verify.ts";
import type { ReceiptLink } from "../records/receipt/verify.ts";
import type { Subject } from "../records/statement/subject-files.ts";
import type { ReceiptDescription } from "./receipt-description.ts";

/** Consecutive JSON values. Each yields one or more rows. */
export interface AuditTask {
  data: Uint8Array;
  /** The end offset of each value in `data`. */
  ends: number[];
  /** Makes the task a search for hints. For each value, the `recordIndex` of the record to explain. */
  hintRecordIndexes?: number[] | undefined;
  /** If set, content is looked up in its index, which has this many files of each root. Otherwise known keys are requested. */
  listedFileCounts?: number[] | undefined;
}

/** The part of a result that many records have in common. Rows share one object where they can. */
export interface RecordOutcome extends Verification {
  kind: "receipt" | "statement" | "unknown";
  signer?: Digest | undefined;
  issuer?: string | undefined;
}

export interface StatementDetails {
  root: string | undefined;
  contentRootAlg: string | null;
  predicateType?: string | undefined;
  subjects?: Subject[] | undefined;
  /** The root that each entry of `evidenceRefs` names, or null. */
  citedRoots: (string | null)[];
}

/** The result for one record. */
export interface ResultRow extends ProofDetails {
  /** Which of the task's values holds the record. */
  valueIndex: number;
  outcome: RecordOutcome;
  /** The record's location in its value, unless it is the whole value. */
  pointer?: string | undefined;
  id?: string | undefined;
  agent?: string | undefined;
  timestamp?: string | undefined;
  /** Set for every well-formed receipt, whatever its verdict. */
  link?: ReceiptLink | undefined;
  inputHash?: string | undefined;
  /** Set only where content is looked up in its index, in which a file may be named by its digest. */
  outputHash?: string | undefined;
  /** For a start receipt. */
  startedCall?: { id: string; inputHash: string };
  /** For an erasure receipt. `receiptHash` is undefined if the erased content had no receipt. */
  erasedReceipt?: { id: string; receiptHash: string | undefined; reason: string | undefined };
  /** For a receipt with a side that is `erased`: the erasure receipt's own id, hash and timestamp. */
  tombstone?: { id: string; receiptHash: Digest; reason: string | undefined; timestamp: string | undefined };
  statement?: StatementDetails;
  /** Set if a hint might explain a failure: the record's index in its value, and the bytes that a search would read. */
  hintRequest?: { recordIndex: number; byteCount: number };
}

export interface TaskResult {
  rows: ResultRow[];
  /** Set if the task has exactly one receipt. */
  description?: ReceiptDescription | undefined;
}

export function getTaskValue({ data, ends }: AuditTask, index: number): Uint8Array {
  return data.subarray(index > 0 ? ends[index - 1] : 0, ends[index]);
}
