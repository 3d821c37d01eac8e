// Runs an audit's tasks on the calling thread and on worker threads. The calling thread takes a share because it has
// little else to do, and because it can start while the workers are loading.
import type { ReadableBucket } from "../buckets/bucket.ts";
import { ContainerBucket } from "../buckets/container.ts";
import type { Platform } from "../buckets/platform.ts";
import { WorkerPool, type WorkerStarter } from "../core/worker-pool.ts";
import type { SecretLists } from "../keys/trust/secrets.ts";
import type { ContentIndex } from "./content/content-index.ts";
import type { Policy } from "./policy.ts";
import { decodeTaskResult } from "./row-encoding.ts";
import type { Runner } from "./runner.ts";
import type { ContentRoot } from "./sources/input.ts";
import type { AuditTask, TaskResult } from "./task.ts";
import { type RootDescriptor, type TaskResponse, TaskVerifier, type VerifierSetup } from "./task-verifier.ts";

export interface ThreadOptions {
  jobs: number;
  /** The jobs of a short run, in which V8's compiler needs a core. The default is `jobs`. */
  shortRunJobs?: number | undefined;
  /** Starts a worker that serves a `TaskVerifier`. */
  startWorker: WorkerStarter;
  /** Returns the value from which that verifier reopens a root that is not a container. */
  getLocation(root: ContentRoot): unknown;
  /** Opens such a value on the calling thread. */
  openBucket(location: unknown): ReadableBucket;
  /** If false, all the jobs are workers, and the calling thread stays responsive. */
  usesCallingThread?: boolean;
}

/** With less work, in bytes of records, a worker would not be ready before the run ends. */
const MIN_BYTES_FOR_WORKERS = 3 * 1024 * 1024;
/** Below both, leaving a core to the compiler saves 14 to 25% for receipts on two cores. */
const LONG_RUN = { bytes: 8 * 1024 * 1024, ms: 600 };
const WINDOW_PER_JOB = 32;

export class ThreadRunner implements Runner {
  readonly window: number;
  private readonly options: ThreadOptions;
  private readonly pool: WorkerPool<VerifierSetup, AuditTask, TaskResponse>;
  private roots: readonly ContentRoot[] = [];
  private setup: VerifierSetup | undefined;
  /** For a pipe or a compressed file, only this shows how much work there is. */
  private submittedBytes = 0;
  private readonly startTime = performance.now();

  constructor(platform: Platform, options: ThreadOptions) {
    const { jobs, startWorker, usesCallingThread = true } = options;
    this.options = options;
    this.window = WINDOW_PER_JOB * jobs;
    this.pool = new WorkerPool({
      startWorker,
      workerCount: usesCallingThread ? jobs - 1 : jobs,
      handler: new TaskVerifier(platform, (_location, rootIndex) => this.roots[rootIndex].bucket),
      usesCallingThread,
    });
    if (!usesCallingThread) void this.pool.start();
  }

  /** Starts the workers if this much work, in bytes of records, needs them. Resolves when they have been spawned. */
  async expectWork(byteCount: number): Promise<void> {
    const { jobs, shortRunJobs = jobs } = this.options;
    if (byteCount >= LONG_RUN.bytes || performance.now() - this.startTime >= LONG_RUN.ms) await this.pool.start();
    else if (byteCount >= MIN_BYTES_FOR_WORKERS) await this.pool.start(shortRunJobs - 1);
  }

  /** Call it once, before the first task. Returns `roots` with the buckets that tasks read. */
  setUp(policy: Policy, secrets: SecretLists, roots: readonly ContentRoot[]): readonly ContentRoot[] {
    const { getLocation, openBucket } = this.options;
    const descriptors = roots.map((root): RootDescriptor => {
      const { prefix, bucket } = root;
      return bucket instanceof ContainerBucket
        ? { prefix, container: bucket.data }
        : { prefix, location: getLocation(root) };
    });
    this.roots = descriptors.map(({ location }, index) =>
      location === undefined ? roots[index] : { ...roots[index], bucket: openBucket(location) },
    );
    this.setup = { policy, secrets, roots: descriptors };
    this.pool.broadcast(this.setup);
    return this.roots;
  }

  /** A task of one record may take long, so none is queued behind it. */
  setRecordsPerTask(recordCount: number): void {
    if (recordCount === 1) this.pool.queueDepth = 1;
  }

  shareIndex({ data }: ContentIndex): void {
    if (!this.setup || this.setup.index) return;
    this.setup = { ...this.setup, index: data };
    this.pool.broadcast(this.setup);
  }

  waitForCapacity(): Promise<void> {
    void this.expectWork(this.submittedBytes);
    return this.pool.waitForCapacity();
  }

  async run(task: AuditTask): Promise<TaskResult> {
    this.submittedBytes += task.data.length;
    const { data, result } = await this.pool.run(task, [task.data.buffer as ArrayBuffer]);
    task.data = data;
    return decodeTaskResult(result);
  }

  close(): Promise<void> {
    return this.pool.close();
  }
}
