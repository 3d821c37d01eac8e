// Shares Ed25519 signing between this thread and one other, on hosts with node:crypto.
//
// node:crypto's asynchronous `sign` costs the calling thread a quarter of a signature's time per call, and fills the
// libuv thread pool, which delays file and DNS operations.
import type { KeyObject } from "node:crypto";
import type { Worker } from "node:worker_threads";

/** Starting a thread takes about as long as this many signatures do. */
const SIGNATURES_BEFORE_THREAD = 1000;
/** Messages are posted in batches of BATCH_SIZE. A batch below MIN_BATCH_SIZE is cheaper to sign locally. */
const BATCH_SIZE = 16;
const MIN_BATCH_SIZE = 3;
/** Once the worker has this many messages pending, the calling thread signs too. */
const MAX_BACKLOG = 96;

/** The worker keeps no key between batches. `workerData[0]` is its count of pending messages. */
const PROGRAM = `
  const { sign } = process.getBuiltinModule("node:crypto");
  const { parentPort, workerData } = process.getBuiltinModule("node:worker_threads");
  parentPort.on("message", ([key, messages]) => {
    const signatures = messages.map((message) => sign(null, Buffer.from(message), key).toString("base64"));
    Atomics.sub(workerData, 0, messages.length);
    parentPort.postMessage(signatures);
  });`;

interface SignatureBatch {
  key: KeyObject;
  signLocally(message: string): string;
  messages: string[];
  resolvers: ((signature: string | Promise<string>) => void)[];
}

function signBatchLocally({ signLocally, messages, resolvers }: SignatureBatch): void {
  messages.forEach((message, index) => void resolvers[index](Promise.resolve(message).then(signLocally)));
}

class SigningThread {
  private readonly backlog = new Int32Array(new SharedArrayBuffer(4));
  private worker: Worker | undefined;
  private isReady = false;
  private currentBatch: SignatureBatch | undefined;
  private readonly postedBatches: SignatureBatch[] = [];

  constructor() {
    try {
      const { Worker } = process.getBuiltinModule("node:worker_threads");
      // The caller's flags, such as --import, may be invalid in a worker.
      this.worker = new Worker(PROGRAM, { eval: true, workerData: this.backlog, execArgv: [] });
    } catch {
      // Threads may be forbidden, as under Node's permission model.
      return;
    }
    this.worker.on("message", (signatures: string[]) => {
      this.postedBatches.shift()?.resolvers.forEach((resolve, index) => void resolve(signatures[index]));
      if (this.postedBatches.length === 0) this.worker?.unref();
    });
    this.worker.on("online", () => {
      this.isReady = true;
    });
    this.worker.on("error", () => this.terminateWorker());
    this.worker.unref();
  }

  sign(message: string, key: KeyObject, signLocally: SignatureBatch["signLocally"]): string | Promise<string> {
    if (!this.isReady || Atomics.load(this.backlog, 0) >= MAX_BACKLOG) return signLocally(message);
    if (this.currentBatch && this.currentBatch.key !== key) this.postBatch();
    if (!this.currentBatch) setImmediate(() => this.postBatch());
    this.currentBatch ??= { key, signLocally, messages: [], resolvers: [] };
    const { messages, resolvers } = this.currentBatch;
    const signature = new Promise<string>((resolve) => resolvers.push(resolve));
    if (messages.push(message) === BATCH_SIZE) this.postBatch();
    return signature;
  }

  private postBatch(): void {
    const batch = this.currentBatch;
    this.currentBatch = undefined;
    if (!batch) return;
    if (!this.isReady || batch.messages.length < MIN_BATCH_SIZE) {
      signBatchLocally(batch);
      return;
    }
    // The thread keeps the process alive only while it has batches.
    if (this.postedBatches.push(batch) === 1) this.worker?.ref();
    Atomics.add(this.backlog, 0, batch.messages.length);
    try {
      this.worker?.postMessage([batch.key, batch.messages]);
    } catch {
      // Not every runtime can send a key to a thread.
      this.terminateWorker();
    }
  }

  private terminateWorker(): void {
    this.isReady = false;
    this.worker?.terminate();
    for (const batch of this.postedBatches.splice(0)) signBatchLocally(batch);
  }
}

let thread: SigningThread | undefined;
let signatureCount = 0;

/** Signs one of many concurrent messages. */
export function enqueueSignature(
  message: string,
  key: KeyObject,
  signLocally: SignatureBatch["signLocally"],
): string | Promise<string> {
  if (++signatureCount === SIGNATURES_BEFORE_THREAD) thread = new SigningThread();
  return thread ? thread.sign(message, key, signLocally) : signLocally(message);
}
