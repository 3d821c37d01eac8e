// Parses a task's records one group at a time, so that they are collected while they are young.
import type { RecordReadOptions } from "../records/read.ts";
import { readReceiptBatch } from "../records/receipt/read.ts";
import { type FoundRecord, findRecords } from "../records/unwrap.ts";
import { type AuditTask, getTaskValue } from "./task.ts";

export interface TaskRecord extends FoundRecord {
  valueIndex: number;
  /** Counts the records of one value. */
  recordIndex: number;
}

/** Records that start together have their signatures verified as a batch, and their content requested concurrently. */
const MAX_GROUP_SIZE = 128;

function createTaskRecord(found: FoundRecord, valueIndex: number, recordIndex: number): TaskRecord {
  const { text, pointer, parsed, problem } = found;
  return { text, pointer, parsed, problem, valueIndex, recordIndex };
}

export class RecordGrouper {
  private readonly options: RecordReadOptions;
  private readonly recordAt: string | undefined;
  /** Set after a bare receipt, which is usually followed by others. */
  private expectsReceipt = false;

  constructor(options: RecordReadOptions, recordAt: string | undefined) {
    this.options = options;
    this.recordAt = recordAt;
  }

  *groupRecords(task: AuditTask): Generator<TaskRecord[]> {
    const pending: TaskRecord[] = [];
    for (let index = 0; index < task.ends.length; ) {
      const receiptCount = this.expectsReceipt ? this.addReceipts(task, index, pending) : 0;
      if (receiptCount === 0) this.addRecords(task, index, pending);
      index += receiptCount || 1;
      let start = 0;
      for (; start + MAX_GROUP_SIZE <= pending.length; start += MAX_GROUP_SIZE)
        yield pending.slice(start, start + MAX_GROUP_SIZE);
      if (start > 0) pending.splice(0, start);
    }
    if (pending.length > 0) yield pending;
  }

  /** Adds the bare receipts from `firstIndex` on, until the group is full. Returns their number. */
  private addReceipts(task: AuditTask, firstIndex: number, group: TaskRecord[]): number {
    const endIndex = Math.min(firstIndex + MAX_GROUP_SIZE - group.length, task.ends.length);
    const texts: Uint8Array[] = [];
    const getNextText = (): Uint8Array | undefined => {
      const index = firstIndex + texts.length;
      return index < endIndex ? texts[texts.push(getTaskValue(task, index)) - 1] : undefined;
    };
    const receipts = readReceiptBatch(getNextText, this.options);
    receipts.forEach((receipt, offset) => {
      const parsed = { shape: "receipt", receipt, inline: undefined } as const;
      group.push(createTaskRecord({ text: texts[offset], parsed }, firstIndex + offset, 0));
    });
    return receipts.length;
  }

  private addRecords(task: AuditTask, valueIndex: number, group: TaskRecord[]): void {
    const found = findRecords(getTaskValue(task, valueIndex), this.options, this.recordAt);
    const { parsed } = found[0];
    this.expectsReceipt = parsed?.shape === "receipt" && !parsed.inline;
    found.forEach((record, recordIndex) => {
      if ((task.hintRecordIndexes?.[valueIndex] ?? recordIndex) === recordIndex)
        group.push(createTaskRecord(record, valueIndex, recordIndex));
    });
  }
}
