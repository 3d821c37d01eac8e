// Sends tasks to workers on other machines, and fails the run if a task can no longer get a reply.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Queue } from "bullmq";
import type { Redis } from "ioredis";
import type { Policy } from "../../audit/policy.ts";
import type { Runner } from "../../audit/runner.ts";
import type { ContentRoot } from "../../audit/sources/input.ts";
import type { AuditTask, TaskResult } from "../../audit/task.ts";
import { addAbortCallback, raceWithSignal, raceWithTimeout } from "../../core/abort.ts";
import { describeContent } from "./content.ts";
import { createQueueError, QUEUE_NAME, RedisServer, TIMEOUT_MS } from "./redis.ts";
import { type QueueJob, RUN_LOST_MESSAGE, StoredRun } from "./stored-run.ts";

const POLL_INTERVAL_MS = 1000;
const CLEANUP_TIMEOUT_MS = 3000;
const MIN_WINDOW = 32;
const MAX_CONCURRENT_UPLOADS = 4;
const JOB_OPTIONS = { removeOnComplete: true, removeOnFail: { age: 3600 } };

interface PendingTask {
  resolve(result: TaskResult): void;
  reject(error: unknown): void;
  isQueued: boolean;
}

export class QueueRunner implements Runner {
  window = MIN_WINDOW;
  private readonly runId = randomUUID();
  private readonly server: RedisServer;
  /** Carries only small commands, so that a slow upload cannot make it time out. */
  private readonly control: Redis;
  private readonly queue: Queue<QueueJob>;
  private readonly controlRun: StoredRun;
  private readonly uploadRun: StoredRun;
  private readonly pendingTasks = new Map<number, PendingTask>();
  private readonly uploads = new Set<Promise<void>>();
  /** Aborted with the error that ends the run. */
  private readonly controller = new AbortController();
  private taskCount = 0;
  // These count poll intervals, not clock time, so that a pause of this process is not blamed on Redis or the workers.
  private redisIdleMs = 0;
  private workersIdleMs = 0;

  private constructor(server: RedisServer, control: Redis, upload: Redis, signal: AbortSignal | undefined) {
    this.server = server;
    this.control = control;
    this.controlRun = new StoredRun(control, this.runId);
    this.uploadRun = new StoredRun(upload, this.runId);
    const streams = { events: { maxLen: 100 } };
    this.queue = new server.bullMq.Queue(QUEUE_NAME, { connection: control, skipVersionCheck: true, streams });
    // `watchConnection` reports a lasting outage, and a short one is harmless.
    this.queue.on("error", () => {});
    const removeCallback = signal && addAbortCallback(signal, (reason) => this.controller.abort(reason));
    addAbortCallback(this.controller.signal, (reason) => {
      removeCallback?.();
      for (const { reject } of this.pendingTasks.values()) reject(reason);
    });
  }

  static async open(
    url: string,
    policy: Policy,
    content: readonly ContentRoot[],
    signal?: AbortSignal,
  ): Promise<QueueRunner> {
    const setup = { policy, content: describeContent(content) };
    const server = new RedisServer(url);
    let runner: QueueRunner | undefined;
    try {
      const connections = Promise.all([server.connect(), server.connect(), server.connect()]);
      const [control, upload, download] = await raceWithSignal(connections, signal);
      runner = new QueueRunner(server, control, upload, signal);
      runner.abortOnError(runner.watchConnection());
      const creation = runner.abortOnError(runner.controlRun.putField("setup", JSON.stringify(setup)));
      await raceWithSignal(creation, runner.controller.signal);
      runner.abortOnError(runner.receiveReplies(new StoredRun(download, runner.runId)));
      runner.abortOnError(runner.watchJobs());
      return runner;
    } catch (error) {
      await runner?.close();
      server.disconnect();
      throw error;
    }
  }

  async waitForCapacity(): Promise<void> {
    const { signal } = this.controller;
    while (this.uploads.size >= MAX_CONCURRENT_UPLOADS) await raceWithSignal(Promise.race(this.uploads), signal);
    signal.throwIfAborted();
  }

  run(task: AuditTask): Promise<TaskResult> {
    return new Promise((resolve, reject) => {
      this.controller.signal.throwIfAborted();
      const pending = { resolve, reject, isQueued: false };
      const taskIndex = this.taskCount++;
      this.pendingTasks.set(taskIndex, pending);
      const upload = this.abortOnError(this.uploadTask(taskIndex, task, pending)).finally(() =>
        this.uploads.delete(upload),
      );
      this.uploads.add(upload);
    });
  }

  async close(): Promise<void> {
    this.controller.abort(createQueueError("the run has ended"));
    const removals = [...this.pendingTasks.keys()].map((taskIndex) => this.queue.remove(this.getJobId(taskIndex)));
    const cleanup = Promise.allSettled([this.controlRun.remove(), ...removals]).then(() => this.queue.close());
    // Redis may be unreachable. Keys that are not deleted expire.
    await raceWithTimeout(cleanup, CLEANUP_TIMEOUT_MS).catch(() => {});
    this.server.disconnect();
  }

  private getJobId(taskIndex: number): string {
    return `${this.runId}-${taskIndex}`;
  }

  private abortOnError(promise: Promise<void>): Promise<void> {
    return promise.catch((error) => this.controller.abort(this.server.wrapError(error)));
  }

  private async uploadTask(taskIndex: number, task: AuditTask, pending: PendingTask): Promise<void> {
    await this.uploadRun.putTask(taskIndex, task);
    this.redisIdleMs = 0;
    this.controller.signal.throwIfAborted();
    await this.queue.add(
      "verify",
      { runId: this.runId, taskIndex },
      { ...JOB_OPTIONS, jobId: this.getJobId(taskIndex) },
    );
    pending.isQueued = true;
  }

  private async receiveReplies(downloadRun: StoredRun): Promise<void> {
    for await (const reply of downloadRun.readReplies()) {
      if ("error" in reply) throw createQueueError(reply.error);
      this.redisIdleMs = this.workersIdleMs = 0;
      this.pendingTasks.get(reply.taskIndex)?.resolve(reply.result);
      this.pendingTasks.delete(reply.taskIndex);
    }
  }

  /** Rejects once the run has ended. */
  private waitForNextPoll(): Promise<void> {
    return sleep(POLL_INTERVAL_MS, undefined, { signal: this.controller.signal });
  }

  private async watchConnection(): Promise<void> {
    for (; this.redisIdleMs < TIMEOUT_MS; this.redisIdleMs += POLL_INTERVAL_MS) await this.waitForNextPoll();
    throw createQueueError(`lost the connection to Redis at ${this.server.address}`);
  }

  private async watchJobs(): Promise<void> {
    for (; ; await this.waitForNextPoll()) {
      // The renewal is a write, so a full or read-only server rejects it.
      await Promise.all([this.controlRun.putField("renewed", ""), this.checkWorkers(), this.checkOldestJob()]);
      this.redisIdleMs = 0;
    }
  }

  /** Live workers hold locks on their jobs. BullMQ's `getWorkers` needs CLIENT LIST, which ACLs often deny. */
  private async checkWorkers(): Promise<void> {
    const [activeIds, waitingCount] = await Promise.all([
      this.queue.getRanges(["active"], 0, -1),
      this.queue.getWaitingCount(),
    ]);
    const lockKeys = activeIds.map((jobId) => this.queue.toKey(`${jobId}:lock`));
    const lockCount = lockKeys.length > 0 ? await this.control.exists(lockKeys) : 0;
    this.window = MIN_WINDOW + 2 * lockCount;
    const isStalled = lockCount === 0 && activeIds.length + waitingCount > 0 && this.pendingTasks.size > 0;
    this.workersIdleMs = isStalled ? this.workersIdleMs + POLL_INTERVAL_MS : 0;
    if (this.workersIdleMs < TIMEOUT_MS) return;
    const remedy = 'start one of this release with "receipt-hash worker --queue URL", or read their output';
    throw createQueueError(`no workers are listening at ${this.server.address}, or they take no jobs; ${remedy}`);
  }

  /** Results are reported in order, so a lost job eventually becomes the oldest. */
  private async checkOldestJob(): Promise<void> {
    const [taskIndex, pending] = this.pendingTasks.entries().next().value ?? [];
    if (taskIndex === undefined || !pending?.isQueued) return;
    // In this order, because a job ends only after its reply has deleted its task.
    const job = await this.queue.getJob(this.getJobId(taskIndex));
    if (!(await this.controlRun.hasTask(taskIndex))) return;
    if (!job) throw new Error(RUN_LOST_MESSAGE);
    if (job.failedReason) throw createQueueError(`the workers could not finish a job: ${job.failedReason}`);
  }
}
