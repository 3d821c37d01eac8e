import type { ThreadOptions } from "../../audit/thread-runner.ts";
import { getUsableCoreCount } from "../threads/jobs.ts";
import { createThreadStarter } from "../threads/start.ts";
import { openContentBucket } from "./content-bucket.ts";

/** A thread reopens a directory or an S3 bucket by its path. A bucket that the caller gave as an object has none. */
export function createThreadOptions(jobs: number | undefined): ThreadOptions {
  return {
    jobs: jobs ?? getUsableCoreCount(),
    shortRunJobs: jobs ?? getUsableCoreCount() - 1,
    startWorker: createThreadStarter(() => import("#threads/audit")),
    getLocation: ({ input }) => input.path,
    openBucket: (location) => openContentBucket(location as string),
  };
}
