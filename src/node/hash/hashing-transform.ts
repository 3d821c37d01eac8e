import { Transform } from "node:stream";
import { watchSignal } from "../../core/abort.ts";
import { endsWithHighSurrogate } from "../../core/bytes.ts";
import type { Digest } from "../../core/digest.ts";
import { checkPropertyNames } from "../../core/options.ts";
import { NO_OPTIONS, resolveHashConfig } from "../../hash/config.ts";
import type { ProfileLike } from "../../hash/profile/presets.ts";
import { STREAM_OPTION_NAMES, StreamHasher, type StreamOptions } from "../../hash/streams.ts";

export interface HashingTransform extends Transform {
  /** Resolves when the input ends. Rejects if the content is refused, or the stream is destroyed first. */
  readonly digest: Promise<Digest>;
}

/** Returns a Node stream that passes bytes through unchanged, and hashes them. Strings come out as bytes. */
export function createHashingTransform(profile: ProfileLike, options: StreamOptions = NO_OPTIONS): HashingTransform {
  checkPropertyNames(options, STREAM_OPTION_NAMES, "the options");
  const config = resolveHashConfig(profile, options);
  const hasher = new StreamHasher(config, options);
  let settle!: { resolve(digest: Digest): void; reject(error: unknown): void };
  const digest = new Promise<Digest>((resolve, reject) => {
    settle = { resolve, reject };
  });
  // The stream reports the same error, and a caller may handle it only there.
  digest.catch(() => {});

  /** Node would encode each half of a split surrogate pair as U+FFFD. */
  let highSurrogate = "";
  /** Hashes before it pushes, because the reader may modify a chunk. */
  const forward = (chunk: string | Buffer): Promise<unknown> | undefined => {
    const bytes = typeof chunk === "string" ? Buffer.from(chunk) : chunk;
    const pause = hasher.add(config.acceptsStrings ? chunk : bytes);
    if (bytes.length > 0) transform.push(bytes);
    return pause;
  };
  const write = (chunk: string | Buffer, encoding: BufferEncoding): Promise<unknown> | undefined => {
    const isText = typeof chunk === "string" && /^utf-?8$/i.test(encoding);
    const text = highSurrogate + (isText ? chunk : "");
    highSurrogate = isText && endsWithHighSurrogate(text) ? text.slice(-1) : "";
    const pause = text ? forward(text.slice(0, text.length - highSurrogate.length)) : undefined;
    return isText ? pause : (forward(typeof chunk === "string" ? Buffer.from(chunk, encoding) : chunk) ?? pause);
  };
  const finish = async (): Promise<void> => {
    await write(Buffer.alloc(0), "utf8");
    settle.resolve(await hasher.digest());
  };

  const transform = new Transform({
    decodeStrings: false,
    transform(chunk, encoding, callback) {
      let pause: Promise<unknown> | undefined;
      try {
        pause = write(chunk, encoding);
      } catch (error) {
        return callback(error as Error);
      }
      // A promise for each chunk would double the cost of a small one.
      if (pause) pause.then(() => callback(), callback);
      else callback();
    },
    flush: (callback) => void finish().then(() => callback(), callback),
    destroy(error, callback) {
      hasher.dispose();
      settle.reject(error ?? new DOMException("the stream was destroyed before its end", "AbortError"));
      callback(error);
    },
  });
  watchSignal(options.signal, digest, (reason) => transform.destroy(reason as Error));
  return Object.assign(transform, { digest });
}
