// Keeps several batches in flight, and yields their results in input order.

import { addHints, HintBudget } from "./hints.ts";
import type { Runner } from "./runner.ts";
import type { Batch } from "./sources/batch-builder.ts";
import type { TaskResult } from "./task.ts";

/** Stores results, so that a run that is killed can resume. */
export interface Journal {
  /** The number of entries in each batch that has a stored result. */
  readonly batchSizes: readonly number[];
  /** Returns the stored result of the next batch, or undefined once all have been replayed. */
  replay(batch: Batch): TaskResult | undefined;
  append(batch: Batch, result: TaskResult): void;
  /** Called after the last batch. Throws if stored results remain. */
  assertFullyReplayed(): void;
  close(): void;
}

interface PendingBatch {
  batch: Batch;
  result: Promise<TaskResult>;
  isSettled: boolean;
  isReplayed: boolean;
}

/** A batch takes one slot of the runner's window for each this many bytes, which bounds memory. */
const BYTES_PER_SLOT = 2 * 1024 * 1024;

export class BatchScheduler {
  private readonly runner: Runner;
  private readonly journal: Journal | undefined;
  private readonly hintBudget = new HintBudget();
  private readonly queue: PendingBatch[] = [];

  constructor(runner: Runner, journal: Journal | undefined) {
    this.runner = runner;
    this.journal = journal;
  }

  async *runBatches(batches: AsyncIterable<Batch>): AsyncGenerator<[Batch, TaskResult]> {
    const { queue } = this;
    for await (const batch of batches) {
      queue.push(await this.startBatch(batch));
      while (queue[0]?.isSettled || this.isWindowFull()) yield this.finishOldestBatch();
    }
    while (queue.length > 0) yield this.finishOldestBatch();
  }

  private isWindowFull(): boolean {
    const slotCount = this.queue.reduce(
      (sum, { batch }) => sum + Math.ceil((batch.ends.at(-1) || 1) / BYTES_PER_SLOT),
      0,
    );
    return slotCount >= this.runner.window;
  }

  private async startBatch(batch: Batch): Promise<PendingBatch> {
    const stored = this.journal?.replay(batch);
    if (stored) return { batch, result: Promise.resolve(stored), isSettled: true, isReplayed: true };
    await this.runner.waitForCapacity();
    const task = { data: batch.data, ends: batch.ends };
    const result = this.runner.run(task).finally(() => (batch.data = task.data));
    const pending = { batch, result, isSettled: false, isReplayed: false };
    const markSettled = (): void => {
      pending.isSettled = true;
    };
    result.then(markSettled, markSettled);
    return pending;
  }

  private async finishOldestBatch(): Promise<[Batch, TaskResult]> {
    const pending = this.queue.shift() as PendingBatch;
    const { batch, isReplayed } = pending;
    const result = await pending.result;
    const rowsToExplain = this.hintBudget.selectRows(result.rows);
    if (!isReplayed) {
      if (rowsToExplain.length > 0) await addHints(batch, rowsToExplain, this.runner);
      this.journal?.append(batch, result);
    }
    return [batch, result];
  }
}
