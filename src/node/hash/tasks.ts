// What the threads of the `hash` command do.
import type { TaskHandler } from "../../core/worker-pool.ts";
import { type FileBatch, type FileResult, hashFileBatch } from "./file-batch.ts";
import { processRowBatch, type RowBatch, type RowBatchResult } from "./rows.ts";

export type HashTask = FileBatch | RowBatch;
export type HashTaskResult<Task> = Task extends FileBatch ? FileResult[] : RowBatchResult;

export function createHashTaskHandler(onProgress?: (byteCount: number) => void): TaskHandler<never, HashTask, unknown> {
  return { run: (task) => ("names" in task ? hashFileBatch(task, onProgress) : processRowBatch(task)) };
}
