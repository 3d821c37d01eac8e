// The form in which results go to another thread, a queue or a resume file. A valid receipt with no optional members
// becomes a tuple, which takes about half of an object's time to clone.
import type { Digest } from "../core/digest.ts";
import type { RecordOutcome, ResultRow, TaskResult } from "./task.ts";

/** JSON turns undefined and NaN into null. */
type ReceiptTuple = [
  valueIndex: number,
  outcomeIndex: number,
  id: string | undefined | null,
  agent: string | undefined | null,
  timestamp: string | undefined | null,
  inputHash: string | undefined | null,
  hash: Digest,
  /** True stands for the `hash` of the preceding row. */
  previous: Digest | true | null,
  sequence: number | undefined | null,
  time: number | null,
];

export interface EncodedTaskResult extends Omit<TaskResult, "rows"> {
  outcomes: RecordOutcome[];
  rows: (ReceiptTuple | (Omit<ResultRow, "outcome"> & { outcome: number }))[];
}

/** The members that a tuple can hold. */
const TUPLE_MEMBERS: string[] = [
  "valueIndex",
  "outcome",
  "id",
  "agent",
  "timestamp",
  "link",
  "inputHash",
] satisfies (keyof ResultRow)[];

function hasOnlyTupleMembers(row: ResultRow): boolean {
  for (const name in row) if (!TUPLE_MEMBERS.includes(name)) return false;
  return true;
}

export function encodeTaskResult({ rows, ...members }: TaskResult): EncodedTaskResult {
  const outcomeIndexes = new Map<RecordOutcome, number>();
  const encodeRow = (row: ResultRow, position: number): EncodedTaskResult["rows"][number] => {
    const { valueIndex, id, agent, timestamp, inputHash, link } = row;
    const outcome = outcomeIndexes.get(row.outcome) ?? outcomeIndexes.size;
    outcomeIndexes.set(row.outcome, outcome);
    if (!link?.holds || !hasOnlyTupleMembers(row)) return { ...row, outcome };
    const previous = (position > 0 && link.previous === rows[position - 1].link?.hash) || link.previous;
    return [valueIndex, outcome, id, agent, timestamp, inputHash, link.hash, previous, link.sequence, link.time];
  };
  return { ...members, rows: rows.map(encodeRow), outcomes: [...outcomeIndexes.keys()] };
}

export function decodeTaskResult({ rows: encodedRows, outcomes, ...members }: EncodedTaskResult): TaskResult {
  let previousHash: Digest | undefined;
  const decodeRow = (row: EncodedTaskResult["rows"][number]): ResultRow => {
    if (!Array.isArray(row)) {
      previousHash = row.link?.hash;
      if (row.link) row.link.time ??= Number.NaN;
      return { ...row, outcome: outcomes[row.outcome] };
    }
    const [valueIndex, outcome, id, agent, timestamp, inputHash, hash, previous, sequence, time] = row;
    const link = {
      holds: true,
      hash,
      actualHash: hash,
      previous: previous === true ? (previousHash as Digest) : previous,
      sequence: sequence ?? undefined,
      time: time ?? Number.NaN,
    };
    previousHash = hash;
    return {
      valueIndex,
      outcome: outcomes[outcome],
      id: id ?? undefined,
      agent: agent ?? undefined,
      timestamp: timestamp ?? undefined,
      link,
      inputHash: inputHash ?? undefined,
    };
  };
  return { ...members, rows: encodedRows.map(decodeRow) };
}
