import { watchSignal } from "../core/abort.ts";
import { checkPropertyNames } from "../core/options.ts";
import type { Content } from "../core/stage.ts";
import { NO_OPTIONS, resolveHashConfig } from "./config.ts";
import { resolveContent } from "./content.ts";
import { constructTransformStream } from "./pass-through.ts";
import { createProfile, type ProfileLike } from "./profile/presets.ts";
import { AsyncPipeline, STREAM_OPTION_NAMES, type StreamOptions } from "./streams.ts";

/** Emits exactly the bytes that a profile hashes, without the salt. It needs no secret, and ignores any. */
export class CanonicalizingStream implements TransformStream<Content, Uint8Array> {
  declare readonly readable: ReadableStream<Uint8Array>;
  declare readonly writable: WritableStream<Content>;

  constructor(profile: ProfileLike, options: StreamOptions = NO_OPTIONS) {
    checkPropertyNames(options, STREAM_OPTION_NAMES, "the options");
    const unsaltedProfile = createProfile(profile, { salt_mode: "none", salt_reference: null });
    const config = resolveHashConfig(unsaltedProfile, { ...options, salt: undefined, key: undefined });

    // A transformer cannot wait for backpressure within one chunk, and the chunk that closes an object can release
    // gigabytes. So the base stream only queues the output, and a second writable side takes the input.
    let output!: TransformStreamDefaultController<Uint8Array>;
    const stream = constructTransformStream(CanonicalizingStream, new.target, {
      start(controller) {
        output = controller;
      },
    });
    const writer = stream.writable.getWriter();
    const sink = {
      drained: undefined as Promise<void> | undefined,
      write(chunk: Uint8Array): void {
        if (chunk.length === 0) return;
        sink.drained = writer.write(new Uint8Array(chunk));
        // Only the last of several writes is awaited, and they all fail alike.
        sink.drained.catch(() => {});
      },
    };
    const pipeline = new AsyncPipeline(config, sink, options);
    const fail = (reason: unknown): never => {
      output.error(reason);
      throw reason;
    };
    const write = async (chunk: Content): Promise<void> => {
      await pipeline.add(resolveContent(chunk, config.acceptsStrings));
      await pipeline.flush();
    };
    const writable = new WritableStream<Content>({
      start(input) {
        writer.closed.catch((reason) => {
          input.error(reason);
          pipeline.dispose();
        });
        // `abort` runs only after the pending write, which may be waiting for the reader. This signal fires at once.
        input.signal?.addEventListener("abort", () => output.error(input.signal.reason));
      },
      write: (chunk) => write(chunk).catch(fail),
      close: () => pipeline.finish().then(() => writer.close(), fail),
      abort: (reason) => output.error(reason),
    });

    watchSignal(options.signal, writer.closed, (reason) => output.error(reason));
    // biome-ignore lint/correctness/noConstructorReturn: it stands in for `super()`
    return Object.defineProperty(stream, "writable", { value: writable });
  }
}
