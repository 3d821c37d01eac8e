// Runs SHA-256 on a second thread, while this one decodes, normalises and canonicalises.
import { on } from "node:events";
import type { Worker } from "node:worker_threads";
import type { AsyncSha256 } from "../../core/stage.ts";
import type { HashConfig } from "../../hash/config.ts";
import { getUsableCoreCount } from "../threads/jobs.ts";
import { RingBuffer } from "./ring-buffer.ts";

/** A thread takes about 20 ms to start, which a smaller file does not recover. */
const MIN_FILE_BYTES = 64 * 1024 * 1024;

let threadCount = 0;

/** Calls `operation` with a SHA-256 on a new thread, or with undefined if a file of this `size` would not gain. */
export async function withSha256Thread<Result>(
  { steps, engine }: HashConfig,
  size: number,
  operation: (sha256?: AsyncSha256) => Promise<Result>,
): Promise<Result> {
  // With no steps there is nothing to overlap, and only the engine `auto` uses the host's SHA-256.
  if (size < MIN_FILE_BYTES || steps === 0 || engine !== "auto" || 2 * (threadCount + 1) > getUsableCoreCount())
    return operation();
  threadCount++;
  let thread: Worker | undefined;
  try {
    const { startThread } = await import("../threads/start.ts");
    const program = await import("#threads/hash-ring");
    const ring = new RingBuffer();
    try {
      thread = startThread(program, ring.memory);
    } catch {
      // Threads are forbidden.
      return await operation();
    }
    const messages = on(thread, "message");
    // A write can block, and would never return if the thread had failed to start.
    await messages.next();
    return await operation({
      write: (chunk, isLast) => ring.write(chunk, isLast),
      get hex() {
        return messages.next().then(({ value }) => value[0]);
      },
    });
  } finally {
    threadCount--;
    void thread?.terminate();
  }
}
