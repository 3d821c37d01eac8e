// The program of every worker. Its first message is either a job, or a port on which to serve verification tasks.
import { TaskVerifier } from "../../../audit/task-verifier.ts";
import { serveTasks } from "../../../core/worker-pool.ts";
import {
  type AuditJobRequest,
  type DirectoryFiles,
  type HashJobRequest,
  type JobResult,
  postToPage,
} from "../messages.ts";
import { runAuditJob } from "./audit-job.ts";
import { createDirectoryBucket } from "./directory-bucket.ts";
import { runHashJob } from "./hash-job.ts";
import { PAGE_PLATFORM } from "./platform.ts";

function serveOnPort(port: MessagePort): void {
  const verifier = new TaskVerifier(PAGE_PLATFORM, (files) => createDirectoryBucket(files as DirectoryFiles));
  const handleRequest = serveTasks(verifier, (response) => port.postMessage(response));
  port.onmessage = ({ data }) => handleRequest(data);
}

addEventListener("message", async ({ data }: MessageEvent<AuditJobRequest | HashJobRequest | MessagePort>) => {
  if (data instanceof MessagePort) return serveOnPort(data);
  const result: JobResult = {};
  try {
    await ("items" in data ? runAuditJob(data, result) : runHashJob(data, result));
  } catch (error) {
    result.error = (error as Error).message;
  }
  postToPage({ kind: "end", result });
});
