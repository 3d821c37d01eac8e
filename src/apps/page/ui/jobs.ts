// Starts and terminates the workers of a view's job. The build embeds their program in the page.
import type { AuditJobRequest, FileRow, HashJobRequest, JobMessage, JobResult } from "../messages.ts";
import { showProgress } from "./dom.ts";

declare const WORKER_PROGRAM: string;

/** Typing restarts a job only after this pause. */
const TYPING_DELAY_MS = 300;

const workerScriptUrl = URL.createObjectURL(new Blob([WORKER_PROGRAM], { type: "text/javascript" }));

interface JobOptions {
  /** It shows the job's progress. */
  section: HTMLElement;
  /** The event that caused the job. */
  event?: Event | undefined;
  onRows?(rows: FileRow[]): void;
  onResult(result: JobResult): void;
}

/** Returns a function that cancels the job, after which no callback is called. */
export function startJob(request: AuditJobRequest | HashJobRequest, options: JobOptions): () => void {
  const { section, event, onRows, onResult } = options;
  const workers: Worker[] = [];
  const timer = setTimeout(() => startWorker(request, []), event instanceof InputEvent ? TYPING_DELAY_MS : 0);
  showProgress(section, "Starting");

  function cancelJob(): void {
    clearTimeout(timer);
    for (const worker of workers.splice(0)) worker.terminate();
    showProgress(section);
  }

  function handleMessage(message: JobMessage): void {
    if (workers.length === 0) return;
    if (message.kind === "thread") startWorker(message.port, [message.port]);
    else if (message.kind === "progress") showProgress(section, message.text, message.fraction);
    else if (message.kind === "rows") onRows?.(message.rows);
    else {
      cancelJob();
      onResult(message.result);
    }
  }

  function startWorker(firstMessage: unknown, transferList: MessagePort[]): void {
    const worker = new Worker(workerScriptUrl);
    worker.onmessage = ({ data }) => handleMessage(data);
    worker.onerror = ({ message = "it could not start" }) =>
      handleMessage({ kind: "end", result: { error: `a worker failed: ${message}` } });
    workers.push(worker);
    worker.postMessage(firstMessage, transferList);
  }

  return cancelJob;
}
