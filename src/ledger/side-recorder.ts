// Turns one side of a draft into the exact bytes that are hashed and stored.
import { concatBytes, encodeUtf8, endsWithHighSurrogate } from "../core/bytes.ts";
import type { Digest } from "../core/digest.ts";
import { createInvalidArgumentError, ReceiptHashError } from "../core/errors.ts";
import { GrowableBuffer } from "../core/growable-buffer.ts";
import type { Content } from "../core/stage.ts";
import { canonicalizeToBytes } from "../hash/canonical.ts";
import { isContent } from "../hash/content.ts";
import type { HashingProfile } from "../hash/profile/schema.ts";
import type { StreamHasher } from "../hash/streams.ts";
import { createSideHasher, type DraftSide, hashStreamSide, throwSideError } from "../records/receipt/draft-content.ts";

/** Stores a side's bytes. It may resolve before it has read all of a stream, if the object exists. */
export type StoreBody = (body: Uint8Array | AsyncIterable<Uint8Array>) => Promise<void>;

/** Longer content is streamed, so that a string is encoded in slices, and hashing makes no second copy of bytes. */
const MAX_BUFFERED_LENGTH = 8 * 1024 * 1024;
/** A stream is passed to the bucket in blocks, so that a token costs a copy and not a write. */
const BLOCK_BYTES = 1024 * 1024;

/** Under `binary` a lone surrogate becomes U+FFFD, as `fetch` would send it. Other profiles refuse it. */
function encodeText(text: string, profile: HashingProfile): Uint8Array {
  if (profile.encoding === "binary" || text.isWellFormed()) return encodeUtf8(text);
  throw new ReceiptHashError("lone-surrogate", "the text has a lone surrogate, which UTF-8 cannot store");
}

async function* createOneChunkStream(content: Content): AsyncGenerator<Content> {
  yield content;
}

/** Replaces in-memory content with bytes that the caller cannot modify, or with a stream of those if it is large. */
export function snapshotSide(side: DraftSide): void {
  const { content, profile, options } = side;
  if (side.isStream || content === undefined) return;
  try {
    if (isContent(content)) {
      const copy = typeof content === "string" ? content : new Uint8Array(content);
      side.isStream = copy.length > MAX_BUFFERED_LENGTH;
      if (side.isStream) side.content = createOneChunkStream(copy);
      else side.content = typeof copy === "string" ? encodeText(copy, profile) : copy;
    } else if (profile.canonicalization_profile === "none")
      throw createInvalidArgumentError("a value can only be hashed under a profile with a canonicalization_profile");
    else side.content = canonicalizeToBytes(content, profile.canonicalization_profile, options.engine);
  } catch (error) {
    throwSideError(side.name, error);
  }
}

/** Hashes a streamed side, and passes it to `store`. An object is complete only after `finishUpload`. */
export class SideRecorder {
  readonly hasher: StreamHasher;
  private readonly store: StoreBody | undefined;
  private readonly buffer = new GrowableBuffer();
  /** Undefined until the side exceeds one block. A shorter one is stored as bytes. */
  private upload: { writer: WritableStreamDefaultWriter<Uint8Array>; result: Promise<void> } | undefined;

  constructor(side: DraftSide, store: StoreBody | undefined) {
    this.hasher = createSideHasher(side);
    this.store = store;
  }

  /** Copies `bytes`. If this returns a promise, await it before the next call. */
  add(bytes: Uint8Array): Promise<unknown> | undefined {
    const hashing = this.hasher.add(bytes);
    if (!this.store) return hashing;
    this.buffer.append(bytes);
    if (this.buffer.length < BLOCK_BYTES) return hashing;
    this.upload ??= startUpload(this.store);
    const { writer, result } = this.upload;
    return Promise.all([
      hashing,
      writer.write(this.buffer.take(new Uint8Array(this.buffer.length))).catch(() => result),
    ]);
  }

  async finishUpload(): Promise<void> {
    if (!this.upload) return this.store?.(this.buffer.take());
    const { writer, result } = this.upload;
    await Promise.allSettled([writer.write(this.buffer.take()), writer.close()]);
    return result;
  }

  /** Resolves once the bucket has discarded the incomplete object. */
  async abort(reason: unknown): Promise<void> {
    this.hasher.dispose();
    await Promise.allSettled([this.upload?.writer.abort(reason), this.upload?.result]);
  }
}

function startUpload(store: StoreBody) {
  let controller: TransformStreamDefaultController<Uint8Array>;
  const { readable, writable } = new TransformStream<Uint8Array, Uint8Array>({
    start(streamController) {
      controller = streamController;
    },
  });
  const result = store(readable);
  // This rejects the writes that are left when `store` stops reading.
  const stop = (error: unknown): void => controller.error(error);
  result.then(stop, stop);
  return { writer: writable.getWriter(), result };
}

/** Hashes a side that is a stream of bytes or strings. Nothing is stored if its profile refuses it. */
export async function recordStreamSide(side: DraftSide, store?: StoreBody): Promise<void> {
  let recorder: SideRecorder | undefined;
  let pendingSurrogate = "";
  const createHasher = () => {
    const sideRecorder = new SideRecorder(side, store);
    recorder = sideRecorder;
    const add = (chunk: Content, isLast = false): Promise<unknown> | undefined => {
      const isText = typeof chunk === "string";
      const text = isText ? pendingSurrogate + chunk : pendingSurrogate;
      pendingSurrogate = isText && !isLast && endsWithHighSurrogate(text) ? text.slice(-1) : "";
      const bytes = encodeText(text.slice(0, text.length - pendingSurrogate.length), side.profile);
      return sideRecorder.add(isText ? bytes : text ? concatBytes([bytes, chunk]) : chunk);
    };
    const digest = async (): Promise<Digest> => {
      await add("", true);
      return sideRecorder.hasher.digest();
    };
    return { add, digest, dispose() {} };
  };
  try {
    await hashStreamSide(side, createHasher);
    await recorder?.finishUpload();
  } catch (error) {
    await recorder?.abort(error);
    throw error;
  }
}
