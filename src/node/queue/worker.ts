// Takes tasks from the queue, verifies them on this machine's threads, and stores the replies.
import { hostname } from "node:os";
import { toStringList } from "../../audit/settings.ts";
import { checkPropertyNames } from "../../core/options.ts";
import { listSecrets, type SecretOptions } from "../../keys/trust/secrets.ts";
import { openInput } from "../audit/inputs.ts";
import { checkJobs } from "../threads/jobs.ts";
import { OpenRuns, openRun, type WorkerSettings } from "./open-runs.ts";
import { createQueueError, QUEUE_NAME, RedisServer } from "./redis.ts";
import { type QueueJob, StoredRun } from "./stored-run.ts";

export interface QueueWorkerOptions extends SecretOptions {
  /** A redis:// or rediss:// URL. */
  queue: string;
  /** Where each of a run's content paths is on this machine, in order, if not where the run has it. */
  content?: string | readonly string[] | undefined;
  /** Threads to use. The default is one for each core. */
  jobs?: number | undefined;
  /** Called with errors that do not stop the worker, such as a dropped connection or content that it cannot open. */
  onError?: ((error: Error) => void) | undefined;
}

export interface QueueWorker {
  /** Finishes the active jobs, and disconnects. */
  close(): Promise<void>;
}

/** The jobs of a worker that does not renew their locks within this time go to another worker. */
const LOCK_DURATION_MS = 10_000;

async function serveQueue(
  server: RedisServer,
  settings: WorkerSettings,
  reportError: (error: unknown) => void,
): Promise<QueueWorker> {
  // Tasks and replies have their own connection, so that on a slow link they do not delay the renewal of locks.
  const [control, transfer] = await Promise.all([server.connect(), server.connect()]);
  const runs = new OpenRuns();
  const processJob = async ({ data: { runId, taskIndex } }: { data: QueueJob }): Promise<void> => {
    const storedRun = new StoredRun(transfer, runId);
    const task = await storedRun.getTask(taskIndex);
    if (!task) return;
    const outcome = await runs
      .verifyTask(runId, task, async () => openRun(await storedRun.getSetup(), settings))
      .then(
        (result) => ({ result }),
        (error: Error) => {
          reportError(createQueueError(`cannot serve a run: ${error.message}`, error));
          return { error: `the worker on ${hostname()} failed: ${error.message}` };
        },
      );
    await storedRun.putReply({ taskIndex, ...outcome });
  };
  const worker = new server.bullMq.Worker(QUEUE_NAME, processJob, {
    connection: control,
    skipVersionCheck: true,
    // Each thread verifies one task while the next is downloaded.
    concurrency: 2 * settings.jobs,
    lockDuration: LOCK_DURATION_MS,
    stalledInterval: 2000,
    maxStalledCount: 10,
    runRetryDelay: 1000,
  });
  worker.on("error", reportError);
  return {
    async close() {
      await worker.close(control.status !== "ready").catch(reportError);
      await runs.close();
      server.disconnect();
    },
  };
}

/** Verifies tasks from the queue until it is closed. Salts and keys stay on this machine. */
export async function startWorker(options: QueueWorkerOptions): Promise<QueueWorker> {
  checkPropertyNames(options, ["queue", "content", "jobs", "salt", "key", "onError"], "the options");
  const { queue, onError } = options;
  const content = toStringList(options.content, "content");
  // A mistyped path is rejected at start-up, not during a run.
  for (const path of content) openInput(path);
  const settings = { jobs: checkJobs(options.jobs), secrets: listSecrets(options), content };
  const server = new RedisServer(queue);
  try {
    return await serveQueue(server, settings, (error) => onError?.(server.wrapError(error)));
  } catch (error) {
    server.disconnect();
    throw server.wrapError(error);
  }
}
