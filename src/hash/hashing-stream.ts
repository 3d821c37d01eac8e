import { watchSignal } from "../core/abort.ts";
import type { Digest } from "../core/digest.ts";
import { checkPropertyNames } from "../core/options.ts";
import type { Content } from "../core/stage.ts";
import { NO_OPTIONS, resolveHashConfig } from "./config.ts";
import { constructTransformStream, ObservedPassThrough } from "./pass-through.ts";
import type { ProfileLike } from "./profile/presets.ts";
import { STREAM_OPTION_NAMES, StreamHasher, type StreamOptions } from "./streams.ts";

/** Passes bytes through unchanged, and hashes them on the way. Strings come out as their UTF-8. */
export class HashingStream implements TransformStream<Content, Uint8Array> {
  declare readonly readable: ReadableStream<Uint8Array>;
  declare readonly writable: WritableStream<Content>;
  /** Resolves when the stream ends. Rejects if the content is refused, or either end is cancelled or aborted. */
  declare readonly digest: Promise<Digest>;

  constructor(profile: ProfileLike, options: StreamOptions = NO_OPTIONS) {
    checkPropertyNames(options, STREAM_OPTION_NAMES, "the options");
    const hasher = new StreamHasher(resolveHashConfig(profile, options), options);
    const passThrough = new ObservedPassThrough<Digest>({
      add: (chunk) => hasher.add(chunk),
      finish: () => hasher.digest(),
      interrupt(reason) {
        hasher.dispose();
        return Promise.reject(reason);
      },
    });
    watchSignal(options.signal, passThrough.result, (reason) => passThrough.fail(reason));

    // biome-ignore lint/correctness/noConstructorReturn: it stands in for `super()`
    return passThrough.attachTo(constructTransformStream(HashingStream, new.target), "digest");
  }
}
