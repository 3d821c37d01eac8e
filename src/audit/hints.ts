// A hint takes some dozens of hashes, so only a run's first failures get one. They are selected in input order, which
// makes the output the same for any number of jobs.
import { concatBytes } from "../core/bytes.ts";
import type { Runner } from "./runner.ts";
import { type AuditTask, getTaskValue, type RecordOutcome, type ResultRow } from "./task.ts";

export const MAX_HINTED_RECORD_COUNT = 100;
/** No further record is selected once this much content has been searched. */
const MAX_HINTED_BYTES = 8 * 1024 * 1024;

function mergeHints(outcome: RecordOutcome, explained: RecordOutcome): RecordOutcome {
  const checks = { ...outcome.checks };
  for (const [name, check] of Object.entries(checks)) {
    const hint = explained.checks[name]?.hint;
    if (check && hint && check.message === explained.checks[name]?.message) checks[name] = { ...check, hint };
  }
  return { ...outcome, checks };
}

export class HintBudget {
  private recordCount = 0;
  private byteCount = 0;

  /** Returns the rows that request a hint and fit the budget. Call it once for each batch, in input order. */
  selectRows(rows: readonly ResultRow[]): ResultRow[] {
    return rows.filter(({ hintRequest }) => {
      if (!hintRequest || this.recordCount === MAX_HINTED_RECORD_COUNT || this.byteCount >= MAX_HINTED_BYTES)
        return false;
      this.recordCount++;
      this.byteCount += hintRequest.byteCount;
      return true;
    });
  }
}

/** Verifies the records of `rows` again with hints, and updates their outcomes. */
export async function addHints(task: AuditTask, rows: ResultRow[], runner: Runner): Promise<void> {
  // Records that share a value get a task each, so that one task does not hold many copies of that value.
  const sharesValues = new Set(rows.map(({ valueIndex }) => valueIndex)).size < rows.length;
  for (const group of sharesValues ? rows.map((row) => [row]) : [rows]) {
    const values = group.map(({ valueIndex }) => getTaskValue(task, valueIndex));
    let end = 0;
    const ends = values.map(({ length }) => (end += length));
    const hintRecordIndexes = group.map(({ hintRequest }) => hintRequest?.recordIndex ?? 0);
    await runner.waitForCapacity();
    const explained = await runner.run({ data: concatBytes(values), ends, hintRecordIndexes });
    for (const [index, row] of group.entries()) row.outcome = mergeHints(row.outcome, explained.rows[index].outcome);
  }
}
