// Distributes tasks between the calling thread and worker threads, on any runtime.
import { type ErrorCode, type ErrorLocation, ReceiptHashError } from "./errors.ts";
import { yieldToEventLoop } from "./event-loop.ts";
import { SystemResourceError } from "./read-errors.ts";
import { Semaphore } from "./semaphore.ts";

/** Runs tasks on one thread. Each thread has its own instance. */
export interface TaskHandler<Setup, Task, Result> {
  /** Receives each value given to `WorkerPool.broadcast`. */
  setUp?(setup: Setup): void;
  run(task: Task): Result | Promise<Result>;
  /** The buffers of `result` to transfer instead of copying. */
  getTransferList?(result: Result): ArrayBuffer[];
}

export type WorkerRequest<Setup, Task> = { setup: Setup } | { task: Task };

/** Structured cloning drops an error's class and properties, so they are sent as data. */
export type WorkerResponse<Result> =
  { result: Result } | { error: ErrorLocation & { code?: ErrorCode; reason: string } };

/** A Node `Worker`, or an adapter around a `MessagePort`. */
export interface WorkerHandle {
  postMessage(message: unknown, transferList: ArrayBuffer[]): void;
  terminate(): unknown;
  ref?(): void;
  unref?(): void;
}

/** Starts a worker that calls `serveTasks`. It throws where threads are forbidden. */
export type WorkerStarter = (
  onMessage: (response: WorkerResponse<unknown>) => void,
  onError: (error: Error) => void,
) => WorkerHandle | Promise<WorkerHandle>;

export interface WorkerPoolOptions<Setup, Task, Result> {
  startWorker: WorkerStarter;
  /** The maximum number of workers, not counting the calling thread. */
  workerCount: number;
  /** Runs the calling thread's share of the tasks. */
  handler: TaskHandler<Setup, Task, Result>;
  /** If false, the calling thread runs tasks only while there is no worker. The default is true. */
  usesCallingThread?: boolean;
  /** The initial value of `WorkerPool.queueDepth`. */
  queueDepth?: number;
}

interface PooledWorker<Result> {
  handle: WorkerHandle;
  /** Results are returned in FIFO order. */
  pendingTasks: { resolve(result: Result): void; reject(error: unknown): void }[];
}

export class WorkerPool<Setup, Task, Result> {
  /** How many tasks are sent ahead to each worker, so that it stays busy while the calling thread is. */
  queueDepth: number;
  private readonly options: WorkerPoolOptions<Setup, Task, Result>;
  private readonly workers: PooledWorker<Result>[] = [];
  private readonly capacityWaiters: (() => void)[] = [];
  private requestedWorkerCount = 0;
  private startup: Promise<unknown> = Promise.resolve();
  private lastSetup: { setup: Setup } | undefined;
  private localTaskCount = 0;
  private failure: Error | undefined;

  constructor(options: WorkerPoolOptions<Setup, Task, Result>) {
    this.options = options;
    this.queueDepth = options.queueDepth ?? 3;
  }

  /** Starts workers until there are `count`, or `workerCount`. Until then, tasks run on the calling thread. */
  start(count = this.options.workerCount): Promise<unknown> {
    for (; this.requestedWorkerCount < Math.min(count, this.options.workerCount); this.requestedWorkerCount++) {
      this.startup = Promise.all([this.startup, this.addWorker()]);
    }
    return this.startup;
  }

  /** Passes `setup` to every handler, ahead of later tasks. A worker that starts later gets the last one. */
  broadcast(setup: Setup): void {
    this.lastSetup = { setup };
    for (const { handle } of this.workers) handle.postMessage(this.lastSetup, []);
    this.options.handler.setUp?.(setup);
  }

  /** Resolves when a thread has room for another task. This is the backpressure for `run`. */
  async waitForCapacity(): Promise<void> {
    await this.startup;
    // Workers' responses are delivered only between macrotasks.
    await yieldToEventLoop();
    if (this.failure || this.findAvailableWorker() || (this.canRunLocally() && this.localTaskCount === 0)) return;
    await new Promise<void>((resolve) => this.capacityWaiters.push(resolve));
  }

  /** Dispatches `task` before it returns. `transferList` is detached only if a worker takes the task. */
  async run(task: Task, transferList: ArrayBuffer[] = []): Promise<Result> {
    if (this.failure) throw this.failure;
    const worker = this.canRunLocally() ? this.findAvailableWorker() : this.findLeastBusyWorker();
    if (!worker) this.localTaskCount++;
    try {
      if (!worker) return await this.options.handler.run(task);
      worker.handle.postMessage({ task }, transferList);
      worker.handle.ref?.();
      return await new Promise((resolve, reject) => worker.pendingTasks.push({ resolve, reject }));
    } finally {
      if (!worker) this.localTaskCount--;
      else if (worker.pendingTasks.length === 0) worker.handle.unref?.();
      this.capacityWaiters.shift()?.();
    }
  }

  /** Terminates the workers. Their pending tasks never settle. */
  async close(): Promise<void> {
    await this.startup;
    await Promise.all(this.workers.splice(0).map(({ handle }) => handle.terminate()));
  }

  private async addWorker(): Promise<void> {
    const pendingTasks: PooledWorker<Result>["pendingTasks"] = [];
    const onMessage = (response: WorkerResponse<unknown>): void => {
      const pending = pendingTasks.shift();
      if ("result" in response) pending?.resolve(response.result as Result);
      else {
        const { code, reason } = response.error;
        pending?.reject(code ? new ReceiptHashError(code, reason, response.error) : new Error(reason));
      }
    };
    const onError = (cause: Error): void => {
      this.failure = new SystemResourceError(`a worker thread failed: ${cause.message}; try fewer jobs`, { cause });
      for (const { reject } of pendingTasks.splice(0)) reject(this.failure);
    };
    let handle: WorkerHandle;
    try {
      handle = await this.options.startWorker(onMessage, onError);
    } catch {
      // Threads are forbidden, as under Node's permission model. The calling thread runs the tasks.
      return;
    }
    // An idle worker must not keep the process alive if the pool is abandoned.
    handle.unref?.();
    if (this.lastSetup) handle.postMessage(this.lastSetup, []);
    this.workers.push({ handle, pendingTasks });
  }

  private canRunLocally(): boolean {
    return this.options.usesCallingThread !== false || this.workers.length === 0;
  }

  private findLeastBusyWorker(): PooledWorker<Result> | undefined {
    return this.workers.toSorted((a, b) => a.pendingTasks.length - b.pendingTasks.length)[0];
  }

  private findAvailableWorker(): PooledWorker<Result> | undefined {
    const worker = this.findLeastBusyWorker();
    return worker && worker.pendingTasks.length < this.queueDepth ? worker : undefined;
  }
}

/** Returns a worker's message listener. It handles requests one at a time, in order. */
export function serveTasks<Setup, Task, Result>(
  handler: TaskHandler<Setup, Task, Result>,
  send: (response: WorkerResponse<Result>, transferList: ArrayBuffer[]) => void,
): (request: WorkerRequest<Setup, Task>) => void {
  const mutex = new Semaphore();
  const handleRequest = async (request: WorkerRequest<Setup, Task>): Promise<void> => {
    if ("setup" in request) return handler.setUp?.(request.setup);
    try {
      const result = await handler.run(request.task);
      send({ result }, handler.getTransferList?.(result) ?? []);
    } catch (error) {
      if (!(error instanceof ReceiptHashError)) return send({ error: { reason: String(error) } }, []);
      const { code, reason, offset, pointer } = error;
      send({ error: { code, reason, offset, pointer } }, []);
    }
  };
  return (request) => void mutex.runExclusive(() => handleRequest(request));
}
