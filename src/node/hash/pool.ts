// The worker pool of the `hash` command.
import { WorkerPool } from "../../core/worker-pool.ts";
import { checkJobs } from "../threads/jobs.ts";
import { createHashTaskHandler, type HashTask, type HashTaskResult } from "./tasks.ts";

/** A thread takes about 30 ms to start, so it must have more to do than that. Work is counted in bytes to hash. */
const MIN_WORK_PER_THREAD = 48 * 1024 * 1024;
/** Results wait for those of earlier tasks. This bounds how many do, for each thread. */
const MAX_PENDING_TASKS_PER_THREAD = 64;

export class HashPool {
  private readonly pool: WorkerPool<never, HashTask, unknown>;
  private readonly jobCount: number;

  /** `onProgress` gets the bytes that the calling thread reads from large files. */
  constructor(jobs: number | undefined, onProgress?: (byteCount: number) => void) {
    this.jobCount = checkJobs(jobs);
    this.pool = new WorkerPool({
      // Importing node:worker_threads takes milliseconds, which a small run should not spend.
      startWorker: async (onMessage, onError) => {
        const { createThreadStarter } = await import("../threads/start.ts");
        return createThreadStarter(() => import("#threads/hash-tasks"))(onMessage, onError);
      },
      workerCount: this.jobCount - 1,
      handler: createHashTaskHandler(onProgress),
    });
  }

  /** Starts as many threads as `totalWork` justifies. */
  expectWork(totalWork: number): void {
    this.pool.start(Math.floor(totalWork / MIN_WORK_PER_THREAD));
  }

  /** Resolves when they are launched, which a long synchronous step would otherwise delay. */
  waitForThreads(): Promise<unknown> {
    return this.pool.start(0);
  }

  /** Yields each task's result, in order. `queueDepth` is the number of tasks sent ahead to each worker. */
  async *runInOrder<Task extends HashTask>(
    tasks: Iterable<Task> | AsyncIterable<Task>,
    queueDepth: number,
  ): AsyncGenerator<HashTaskResult<Task>> {
    const { pool } = this;
    pool.queueDepth = queueDepth;
    const pending: { result: Promise<unknown>; isSettled: boolean }[] = [];
    const takeOldest = (): Promise<HashTaskResult<Task>> => pending.shift()?.result as Promise<HashTaskResult<Task>>;
    try {
      for await (const task of tasks) {
        await pool.waitForCapacity();
        const entry = { result: pool.run(task, "bytes" in task ? [task.bytes.buffer] : []), isSettled: false };
        const markSettled = (): void => {
          entry.isSettled = true;
        };
        entry.result.then(markSettled, markSettled);
        pending.push(entry);
        while (pending[0]?.isSettled || pending.length > MAX_PENDING_TASKS_PER_THREAD * this.jobCount)
          yield await takeOldest();
      }
    } finally {
      // If `tasks` fails, the results of the earlier tasks still come first.
      while (pending.length > 0) yield await takeOldest();
    }
  }

  close(): void {
    void this.pool.close();
  }
}
