// Asynchronous hashing. It shares the thread, and honours an abort signal, whatever the size of a chunk.
import { raceWithSignal } from "../core/abort.ts";
import type { Digest } from "../core/digest.ts";
import { TimeSlicer } from "../core/event-loop.ts";
import type { AsyncSha256, AsyncSink, Content } from "../core/stage.ts";
import { HASH_OPTION_NAMES, type HashConfig, type HashOptions, startPipeline } from "./config.ts";
import { isContent, resolveContent } from "./content.ts";
import { createAsyncSha256, shouldUseWasm } from "./engine/dispatch.ts";
import { InputBuffer } from "./input-buffer.ts";
import { SpillingPipeline } from "./large-objects.ts";
import { type ChunkWriter, SLICE_LENGTH, writeSlices } from "./slices.ts";
import { getChunkReader, type StreamSource } from "./sources.ts";

export interface StreamOptions extends HashOptions {
  /** Stops the hashing, cancels the source, and rejects with the signal's reason. */
  signal?: AbortSignal | undefined;
  /** Called with the number of bytes read so far. A string chunk counts as its length. */
  onProgress?: ((byteCount: number) => void) | undefined;
}

export const STREAM_OPTION_NAMES = [...HASH_OPTION_NAMES, "signal", "onProgress"];

/** The `js` engine is about this many times slower. */
const JS_ENGINE_SLOWDOWN = 16;

/** Runs a profile's steps in time slices, and writes the result to a sink. */
export class AsyncPipeline {
  private readonly sink: AsyncSink;
  private readonly input: InputBuffer;
  private readonly spillingPipeline: SpillingPipeline | undefined;
  private readonly slicer: TimeSlicer;
  private readonly onProgress: StreamOptions["onProgress"];
  /** What a byte costs, relative to the `wasm` engine. */
  private readonly byteCost: number;
  private byteCount = 0;
  /** Set while a large chunk is being written. Later calls queue behind it. */
  private pendingWrite: Promise<void> | undefined;

  constructor(config: HashConfig, sink: AsyncSink, { signal, onProgress }: StreamOptions) {
    this.sink = sink;
    const pipeline = startPipeline(config, sink);
    if (pipeline instanceof SpillingPipeline) {
      pipeline.defersOutput = true;
      this.spillingPipeline = pipeline;
    }
    this.input = new InputBuffer(pipeline, config.acceptsStrings);
    this.slicer = new TimeSlicer(signal);
    this.onProgress = onProgress;
    this.byteCost = config.steps && !shouldUseWasm(config.engine) ? JS_ENGINE_SLOWDOWN : 1;
  }

  /** If this returns a promise, await it before the next call. */
  add(chunk: Content): Promise<unknown> | undefined {
    const sliceLength = SLICE_LENGTH / this.byteCost;
    if (!this.pendingWrite && chunk.length <= sliceLength) return this.addSlice(chunk);
    const write = (): Promise<void> => writeSlices(chunk, (slice) => this.addSlice(slice), true, sliceLength);
    const pendingWrite = (this.pendingWrite?.then(write) ?? write()).then(() => {
      if (this.pendingWrite === pendingWrite) this.pendingWrite = undefined;
    });
    this.pendingWrite = pendingWrite;
    return pendingWrite;
  }

  /** Passes on the small chunks that are buffered. */
  flush(): Promise<unknown> | undefined {
    this.input.flushCompleteInput();
    return this.drain(0);
  }

  async finish(): Promise<void> {
    if (this.pendingWrite) await this.pendingWrite;
    this.input.finish();
    await this.drain(0);
  }

  /** Frees what an unfinished pipeline holds outside memory. */
  dispose(): void {
    this.spillingPipeline?.dispose();
  }

  private async writeDeferredOutput(pipeline: SpillingPipeline): Promise<void> {
    try {
      for (let size = pipeline.writeDeferredSlice(); size !== undefined; size = pipeline.writeDeferredSlice()) {
        const pause = this.slicer.addWork(size) ?? this.sink.drained;
        if (pause) await pause;
      }
    } catch (error) {
      pipeline.dispose();
      throw error;
    }
  }

  private addSlice(slice: Content): Promise<unknown> | undefined {
    this.input.add(slice);
    this.byteCount += slice.length;
    this.onProgress?.(this.byteCount);
    return this.drain(slice.length * this.byteCost);
  }

  private drain(processedBytes: number): Promise<unknown> | undefined {
    if (this.spillingPipeline?.hasDeferredOutput) return this.writeDeferredOutput(this.spillingPipeline);
    return this.slicer.addWork(processedBytes) ?? this.sink.drained;
  }
}

export class StreamHasher extends AsyncPipeline {
  private readonly sha256: AsyncSha256;

  constructor(config: HashConfig, options: StreamOptions, sha256: AsyncSha256 = createAsyncSha256(config.engine)) {
    super(config, sha256, options);
    this.sha256 = sha256;
  }

  async digest(): Promise<Digest> {
    await this.finish();
    return `sha256:${await this.sha256.hex}`;
  }
}

interface ChunkConsumer<Result> {
  add: ChunkWriter;
  digest(): Promise<Result>;
  /** Called if the source fails. */
  dispose?(): void;
}

/**
 * Writes all of `source`, in time slices, to the consumer that `createConsumer` returns for its first chunk. On any
 * error a stream is cancelled.
 */
export async function consumeSource<Result>(
  source: StreamSource | Content,
  createConsumer: (firstChunk: Content | undefined) => ChunkConsumer<Result>,
  signal: AbortSignal | undefined,
): Promise<Result> {
  const slicer = new TimeSlicer(signal);
  let consumer!: ChunkConsumer<Result>;
  const write: ChunkWriter = (slice) => {
    const backpressure = consumer.add(slice);
    if (consumer instanceof AsyncPipeline) return backpressure;
    // A promise from the consumer may be settled already, and awaiting that does not yield.
    return backpressure?.then(() => slicer.addWork(slice.length)) ?? slicer.addWork(slice.length);
  };
  const reader = isContent(source) ? undefined : getChunkReader(source);
  try {
    signal?.throwIfAborted();
    if (!reader) {
      consumer = createConsumer(source as Content);
      await writeSlices(source as Content, write, true);
      return consumer.digest();
    }
    let next = await raceWithSignal(reader.read(), signal);
    consumer = createConsumer(next.value);
    for (; !next.done; next = await raceWithSignal(reader.read(), signal)) {
      const chunk = resolveContent(next.value);
      const pause = chunk.length > SLICE_LENGTH ? writeSlices(chunk, write, false) : write(chunk);
      if (pause) await pause;
    }
    return consumer.digest();
  } catch (error) {
    // A stalled source may never respond, and one that failed would only repeat its error.
    reader?.cancel(error).catch(() => {});
    consumer?.dispose?.();
    throw error;
  }
}
