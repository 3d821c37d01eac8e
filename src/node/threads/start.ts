import { parentPort, setEnvironmentData, Worker } from "node:worker_threads";
import { serveTasks, type TaskHandler, type WorkerStarter } from "../../core/worker-pool.ts";
import { listResolutionPaths, RESOLUTION_PATHS_KEY } from "../load-package.ts";

/** V8's default young generation is several times larger, and no faster. */
const YOUNG_GENERATION_MB = 8;

/** A module under `#threads/`. */
type ThreadProgram = { default: string };

/** Throws where threads are forbidden, as under Node's permission model. */
export function startThread(program: ThreadProgram, workerData?: unknown): Worker {
  setEnvironmentData(RESOLUTION_PATHS_KEY, [...new Set(listResolutionPaths())]);
  return new Worker(program.default, {
    eval: true,
    workerData,
    // The process's flags, such as --input-type, may be invalid for a thread.
    execArgv: [],
    resourceLimits: { maxYoungGenerationSizeMb: YOUNG_GENERATION_MB },
  });
}

/** For a `WorkerPool`. The program must call `serveParentThread`. */
export function createThreadStarter(importProgram: () => Promise<ThreadProgram>): WorkerStarter {
  return async (onMessage, onError) =>
    startThread(await importProgram())
      .on("message", onMessage)
      .on("error", onError);
}

export function serveParentThread<Setup, Task, Result>(handler: TaskHandler<Setup, Task, Result>): void {
  parentPort?.on(
    "message",
    serveTasks(handler, (response, transferList) => parentPort?.postMessage(response, transferList)),
  );
}
