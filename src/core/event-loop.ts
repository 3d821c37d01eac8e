// Lets long computations share their thread with timers, I/O and abort signals.

/** Resolves in a later macrotask, after pending timers and I/O callbacks have had a chance to run. */
export function yieldToEventLoop(): Promise<void> {
  return new Promise((resolve) => {
    // The edge runtime of Next.js defines the faster alternatives as functions that throw.
    if ("EdgeRuntime" in globalThis) setTimeout(resolve, 0);
    else if (typeof setImmediate === "function") setImmediate(resolve);
    else if (typeof MessageChannel === "function" && "location" in globalThis) {
      // Browsers clamp nested timeouts to 4 ms, and to a second in a background tab. Messages are not delayed.
      const { port1, port2 } = new MessageChannel();
      port1.onmessage = () => resolve(port1.close());
      port2.postMessage(undefined);
    } else setTimeout(resolve, 0);
  });
}

/** How long all the `TimeSlicer`s together may run between two iterations of the event loop. */
const TIME_SLICE_MS = 8;
/** Calls that start together learn of each other only when they yield, so the first slice is short. */
const FIRST_TIME_SLICE_MS = 1;
/** The amount of work between two reads of the clock, in bytes. */
const CHECK_INTERVAL_BYTES = 64 * 1024;
/** What a step costs besides its bytes, so that a run of empty chunks yields too. */
const STEP_OVERHEAD_BYTES = 64;
/** The clock of a Worker stands still while it computes, so there a time slice ends after this many checks. */
const MAX_CHECKS_WITH_FROZEN_CLOCK = 64;

/** The slicers that resume in the next iteration. They share no promise, since requests on Workers cannot. */
let nextIteration = { slicerCount: 0 };

/** Divides one computation into time slices. Less than 128 KiB of work never yields. */
export class TimeSlicer {
  private readonly signal: AbortSignal | undefined;
  private uncheckedBytes = 0;
  private checkCount = 0;
  private startTime = 0;
  private durationMs = FIRST_TIME_SLICE_MS;

  constructor(signal?: AbortSignal) {
    this.signal = signal;
  }

  /** Counts a finished step. At the end of a time slice it returns a promise to await. Throws if `signal` aborted. */
  addWork(byteCount: number): Promise<void> | undefined {
    this.uncheckedBytes += byteCount + STEP_OVERHEAD_BYTES;
    if (this.uncheckedBytes < CHECK_INTERVAL_BYTES) return undefined;
    this.uncheckedBytes = 0;
    this.signal?.throwIfAborted();
    const now = performance.now();
    if (this.checkCount++ === 0) this.startTime = now;
    const isOver =
      now === this.startTime
        ? this.checkCount >= MAX_CHECKS_WITH_FROZEN_CLOCK
        : now - this.startTime >= this.durationMs;
    return isOver ? this.waitForNextSlice() : undefined;
  }

  private async waitForNextSlice(): Promise<void> {
    const iteration = nextIteration;
    iteration.slicerCount++;
    await yieldToEventLoop();
    if (nextIteration === iteration) nextIteration = { slicerCount: 0 };
    this.signal?.throwIfAborted();
    this.durationMs = TIME_SLICE_MS / iteration.slicerCount;
    this.startTime = performance.now();
    this.checkCount = 1;
  }
}
