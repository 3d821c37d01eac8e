// Joins a batch's rows with their locations in the sources.
import { createMalformedResult } from "../core/verdict.ts";
import type { ProofDetails } from "../records/proof/verify.ts";
import type { Subject } from "../records/statement/subject-files.ts";
import type { Batch, BatchEntry } from "./sources/batch-builder.ts";
import type { FoundFiles } from "./sources/found-files.ts";
import type { SourceOrigin } from "./sources/origin.ts";
import type { RecordOutcome, ResultRow } from "./task.ts";

/** Records with the same outcome may share one `checks` and one `limitations`. */
export interface RecordResult extends RecordOutcome, ProofDetails {
  source: string;
  /** The line on which the record's value starts. */
  line: number;
  /** The record's location in that value, unless it is the whole value. */
  pointer?: string | undefined;
  /** For a receipt. */
  id?: string | undefined;
  agent?: string | undefined;
  timestamp?: string | undefined;
  /** For a Statement. */
  root?: string | undefined;
  contentRootAlg?: string | null;
  predicateType?: string | undefined;
  subjects?: Subject[] | undefined;
}

function createRecordResult(row: ResultRow, source: string, line: number): RecordResult {
  const { kind, signer, issuer, verdict, checks, limitations } = row.outcome;
  const { id, agent, timestamp, statement, pointer } = row;
  let result: RecordResult;
  if (statement) {
    const { root, contentRootAlg, predicateType, subjects } = statement;
    result = {
      source,
      line,
      kind,
      root,
      contentRootAlg,
      predicateType,
      subjects,
      signer,
      issuer,
      verdict,
      checks,
      limitations,
    };
  } else result = { source, line, kind, id, agent, timestamp, signer, issuer, verdict, checks, limitations };
  if (pointer !== undefined) result.pointer = pointer;
  if (row.inclusion) result.inclusion = row.inclusion;
  if (row.trustedTimestamp) result.trustedTimestamp = row.trustedTimestamp;
  return result;
}

/** Returns the results of `batch` in input order. It calls `onRow` for each, including those that `foundFiles` buffers. */
export function collectResults(
  batch: Batch,
  rows: readonly ResultRow[],
  foundFiles: FoundFiles,
  onRow: (result: RecordResult, row: ResultRow, origin: SourceOrigin) => void,
): RecordResult[] {
  const results: RecordResult[] = [];
  const addRow = (row: ResultRow, { origin, line }: BatchEntry): void => {
    const result = createRecordResult(row, origin.name, line);
    onRow(result, row, origin);
    foundFiles.addResult(origin, result, results);
  };
  let [valueIndex, rowIndex] = [0, 0];
  for (const entry of batch.entries) {
    const { origin, problem, note } = entry;
    if (note) foundFiles.addNote(origin, note, results);
    else if (problem) addRow({ valueIndex, outcome: { kind: "unknown", ...createMalformedResult(problem) } }, entry);
    else {
      for (; rows[rowIndex]?.valueIndex === valueIndex; rowIndex++) addRow(rows[rowIndex], entry);
      valueIndex++;
    }
  }
  return results;
}
