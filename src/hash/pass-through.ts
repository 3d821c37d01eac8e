// A TransformStream that forwards bytes unchanged and reports them to an observer.
//
// It has its own readable and writable sides, because Chromium never calls a transformer's `cancel`.
import { EMPTY_BYTES, encodeUtf8, endsWithHighSurrogate } from "../core/bytes.ts";
import type { Content } from "../core/stage.ts";
import { resolveContent } from "./content.ts";
import { getSlice } from "./slices.ts";

/** A longer chunk is split, so that an observer can copy what it has not processed when the reader gets the chunk. */
const MAX_CHUNK_LENGTH = 2 * 1024 * 1024;

/** Bytes are copied, because the reader may transfer their buffer. */
function copySlice(content: Content, offset: number): Content {
  const slice = getSlice(content, offset, MAX_CHUNK_LENGTH);
  return typeof slice === "string" ? slice : new Uint8Array(slice);
}

/** A deferred `extends TransformStream`: at import, that clause would make Node load its web streams. */
export function constructTransformStream<Stream>(
  subclass: new (...parameters: never[]) => Stream,
  newTarget: object,
  transformer?: Transformer,
): Stream {
  Object.setPrototypeOf(subclass.prototype, TransformStream.prototype);
  return Reflect.construct(TransformStream, [transformer], newTarget as typeof subclass) as Stream;
}

export interface StreamObserver<Result> {
  /** No chunk is forwarded until this resolves. A rejection fails the stream. */
  ready?: Promise<unknown> | undefined;
  /** Receives a chunk, as written and as bytes, just before the reader does. A promise delays the next write. */
  add(chunk: Content, bytes: Uint8Array): Promise<unknown> | undefined;
  /** The writer has closed. The reader's end closes once this resolves. */
  finish(): Promise<Result>;
  /** The reader cancelled, or the writer aborted. The reader's end fails once this settles. */
  interrupt(reason: unknown): Promise<Result>;
}

export class ObservedPassThrough<Result> {
  /** The result of the observer's `finish` or `interrupt`. */
  readonly result: Promise<Result>;
  private readonly readable: ReadableStream<Uint8Array>;
  private readonly writable: WritableStream<Content>;
  private readonly observer: StreamObserver<Result>;
  private settle!: (outcome: Promise<Result>) => void;
  private output!: ReadableStreamDefaultController<Uint8Array>;
  private input!: WritableStreamDefaultController;
  private isFinishing = false;
  private stopped: { reason: unknown } | undefined;
  private isReaderWaiting = false;
  /** Resumes a write that is waiting for the reader. */
  private resume: (() => void) | undefined;
  private pendingSurrogate = "";

  constructor(observer: StreamObserver<Result>) {
    this.observer = observer;
    this.result = new Promise((resolve) => {
      this.settle = resolve;
    });
    // The stream reports the same error, and a caller may look only there.
    this.result.catch(() => {});
    const interrupt = (reason: unknown): Promise<void> => this.interrupt(reason);
    this.readable = new ReadableStream(
      {
        start: (output) => {
          this.output = output;
          return observer.ready?.catch((error) => this.fail(error));
        },
        pull: () => {
          this.isReaderWaiting = true;
          this.resume?.();
          // Node reports each repeated resolution to a hook, which would add a tenth to the cost of a token.
          this.resume = undefined;
        },
        cancel: interrupt,
      },
      // Nothing is queued, so a chunk that the observer received was also delivered.
      { highWaterMark: 0 },
    );
    this.writable = new WritableStream({
      start: (input) => {
        this.input = input;
      },
      write: (chunk) => this.write(chunk) as Promise<void>,
      close: () => this.close(),
      abort: interrupt,
    });
    // An abort waits for the pending write, which may be waiting for the reader. This signal does not.
    const { signal } = this.input;
    signal?.addEventListener("abort", () => interrupt(signal.reason));
  }

  /** Defines both sides on `stream`, and the result as its property `name`. */
  attachTo<Stream extends object>(stream: Stream, name: keyof Stream): Stream {
    return Object.defineProperties(stream, {
      readable: { value: this.readable },
      writable: { value: this.writable },
      [name]: { value: this.result },
    });
  }

  /** Errors both sides. The observer's `interrupt` determines the result. */
  interrupt(reason: unknown = new DOMException("the stream was cancelled", "AbortError")): Promise<void> {
    if (!this.stopped && !this.isFinishing) this.settle(this.observer.interrupt(reason));
    return this.stop(reason);
  }

  /** Errors both sides, and rejects the result. */
  fail(reason: unknown): void {
    if (!this.stopped && !this.isFinishing) this.settle(Promise.reject(reason));
    this.stop(reason);
  }

  private stop(reason: unknown): Promise<void> {
    this.stopped ??= { reason };
    const firstReason = this.stopped.reason;
    // Deferred, because this may be called during the writable's own abort.
    queueMicrotask(() => this.input.error(firstReason));
    this.resume?.();
    const failReader = (): void => this.output.error(firstReason);
    return this.result.then(failReader, failReader);
  }

  /** A token for a waiting reader is forwarded without a promise, which makes the stream 15% faster. */
  private write(input: Content): Promise<unknown> | undefined {
    const isToken = input instanceof Uint8Array && input[0] !== undefined && input.length <= MAX_CHUNK_LENGTH;
    if (!isToken || !this.isReaderWaiting || this.stopped || this.pendingSurrogate) return this.writeSlices(input);
    try {
      return this.forwardChunk(input, input)?.catch(this.failWrite);
    } catch (error) {
      return this.failWrite(error);
    }
  }

  private readonly failWrite = (error: unknown): never => {
    this.fail(error);
    throw error;
  };

  private async writeSlices(input: Content): Promise<void> {
    try {
      const { length } = resolveContent(input);
      let offset = 0;
      do {
        if (!this.isReaderWaiting && !this.stopped) {
          await new Promise<void>((resume) => {
            this.resume = resume;
          });
        }
        if (this.stopped) throw this.stopped.reason;
        // The buffer may have been detached during the wait.
        const content = resolveContent(input);
        const chunk = length > MAX_CHUNK_LENGTH ? copySlice(content, offset) : content;
        offset += chunk.length || length;
        if (typeof chunk !== "string" && this.pendingSurrogate) this.forwardChunk(EMPTY_BYTES, this.encode("", true));
        const drained = this.forwardChunk(chunk, typeof chunk === "string" ? this.encode(chunk, false) : chunk);
        if (drained) await drained;
      } while (offset < length);
    } catch (error) {
      this.failWrite(error);
    }
  }

  private forwardChunk(chunk: Content, bytes: Uint8Array): Promise<unknown> | undefined {
    const drained = this.observer.add(chunk, bytes);
    this.isReaderWaiting = false;
    this.output.enqueue(bytes);
    return drained;
  }

  /** Unless `endsText`, a trailing high surrogate is kept for the next chunk. */
  private encode(chunk: string, endsText: boolean): Uint8Array {
    const text = this.pendingSurrogate + chunk;
    this.pendingSurrogate = !endsText && endsWithHighSurrogate(text) ? text.slice(-1) : "";
    return encodeUtf8(text.slice(0, text.length - this.pendingSurrogate.length));
  }

  private async close(): Promise<void> {
    try {
      if (this.stopped) throw this.stopped.reason;
      if (this.pendingSurrogate) this.forwardChunk("", this.encode("", true));
      this.isFinishing = true;
      this.settle(this.observer.finish());
      await this.result;
      if (!this.stopped) this.output.close();
    } catch (error) {
      this.failWrite(error);
    }
  }
}
