import type { ContentIndex } from "./content/content-index.ts";
import type { AuditTask, TaskResult } from "./task.ts";

/** Verifies tasks, on threads or through a queue. */
export interface Runner {
  /** The maximum number of tasks whose results have not been consumed. */
  readonly window: number;
  /** Resolves when `run` may be called again. */
  waitForCapacity(): Promise<unknown>;
  /** It may transfer the buffer of `task.data`, which must not be shared. It then restores `task.data` before it resolves. */
  run(task: AuditTask): Promise<TaskResult>;
  /** Called before each task that has `listedFileCounts`. A runner without it must list the content itself. */
  shareIndex?(index: ContentIndex): void;
  close(): Promise<void>;
}
