// Hashes content in any of the forms that the asynchronous calls take.
import { bytesToHex } from "@noble/hashes/utils.js";
import { EMPTY_BYTES, getTypeTag, isBytes } from "../core/bytes.ts";
import type { Digest } from "../core/digest.ts";
import { createInvalidArgumentError } from "../core/errors.ts";
import { checkPropertyNames } from "../core/options.ts";
import type { AsyncSha256, Content } from "../core/stage.ts";
import { type HashConfig, NO_OPTIONS, resolveHashConfig, startPipeline, writeCanonicalValue } from "./config.ts";
import { type ContentInput, isArrayBuffer, isContent, resolveContent } from "./content.ts";
import { SubtleSha256 } from "./engine/async-sha256.ts";
import { createAsyncSha256, createPortableSha256, shouldUseWasm } from "./engine/dispatch.ts";
import type { Engine } from "./engine/engines.ts";
import { getHostCapabilities } from "./engine/host.ts";
import { computeDigest } from "./hash.ts";
import type { JsonValue } from "./json/values.ts";
import type { Preset, ProfileLike } from "./profile/presets.ts";
import { SLICE_LENGTH } from "./slices.ts";
import { createAlreadyReadError, expectUnread, hasMethod, isStreamSource, type StreamSource } from "./sources.ts";
import { consumeSource, STREAM_OPTION_NAMES, StreamHasher, type StreamOptions } from "./streams.ts";

export { isContent };

/**
 * A string, bytes or an ArrayBuffer is the content itself. So is a stream of strings or bytes, and the body of a
 * Request or Response. Anything else is a JSON value.
 */
export type AnyContent = ContentInput | StreamSource | JsonValue | object;

/** The `wasm` engine hashes this much, in bytes or code units, within one time slice. */
const MAX_UNSLICED_LENGTH = 1024 * 1024;

/** Node cancels the unread body of a garbage-collected Response, so each is kept for as long as its body is. */
const messagesByBody = /* @__PURE__ */ new WeakMap<object, Body>();

function isRequestOrResponse(content: object): content is Body {
  return hasMethod(content, "arrayBuffer") && "bodyUsed" in content;
}

function getBody(message: Body): AnyContent {
  const { body, bodyUsed } = message;
  if (bodyUsed || body?.locked) throw createAlreadyReadError("body");
  if (body === null) return EMPTY_BYTES;
  if (body === undefined)
    throw createInvalidArgumentError("this runtime cannot stream that body; pass its arrayBuffer()");
  messagesByBody.set(body, message);
  return unwrapContent(body);
}

/**
 * Returns a string, a Uint8Array, a stream or a JSON value, without reading or copying. It refuses a detached buffer
 * and a consumed stream or body, which would hash as less than they once held.
 */
export function unwrapContent(content: AnyContent): AnyContent {
  if (typeof content !== "object" || content === null) return content;
  // This refuses other typed arrays, since either their bytes or their numbers could be meant.
  if (ArrayBuffer.isView(content) || isArrayBuffer(content)) return resolveContent(content);
  if (isStreamSource(content)) expectUnread(content);
  else if (isRequestOrResponse(content)) return getBody(content);
  return content;
}

/** The same, for a call that takes no JSON value. */
export function unwrapSource(source: AnyContent): Content | StreamSource {
  const content = unwrapContent(source);
  if (isContent(content) || isStreamSource(content)) return content;
  throw createInvalidArgumentError(
    `the source must be a string, bytes, a ReadableStream, an async iterable, a Blob, a Request or a Response, not ${getTypeTag(content)}`,
  );
}

export function selectPreset(content: AnyContent): Preset {
  if (typeof content === "string") return "text";
  if (isBytes(content) || isStreamSource(content)) return "binary";
  return unwrapContent(content) === content ? "json" : "binary";
}

/** For content of a known, small size, one call to WebCrypto is faster than a Worker's DigestStream. */
function createOneShotSha256(engine: Engine): AsyncSha256 {
  const prefersSubtle = engine === "auto" && getHostCapabilities().DigestStream && !getHostCapabilities().nodeCrypto;
  return prefersSubtle ? new SubtleSha256(createPortableSha256(engine)) : createAsyncSha256(engine);
}

function hashInOneStep(content: AnyContent, config: HashConfig): Digest | Promise<Digest> {
  if (isContent(content) && getHostCapabilities().nodeCrypto) return computeDigest(content, config);
  const sha256 = createOneShotSha256(config.engine);
  if (isContent(content)) startPipeline(config, sha256, content.length).write(content, true);
  else writeCanonicalValue(config, content, sha256);
  const { hex } = sha256;
  return typeof hex === "string" ? `sha256:${hex}` : hex.then((digits): Digest => `sha256:${digits}`);
}

/** Where WebCrypto is the fastest SHA-256, it takes unprocessed bytes without an intermediate copy. */
function tryHashWithSubtle(content: Content, { steps, salt, engine }: HashConfig): Promise<Digest> | undefined {
  if (steps || salt || engine !== "auto" || getHostCapabilities().nodeCrypto) return undefined;
  // WebCrypto refuses shared memory, and very large buffers.
  if (content.length >= 2 ** 30 || getTypeTag((content as Uint8Array).buffer) !== "ArrayBuffer") return undefined;
  return globalThis.crypto?.subtle
    ?.digest("SHA-256", content as BufferSource)
    .then((digest): Digest => `sha256:${bytesToHex(new Uint8Array(digest))}`);
}

function hashSource(
  content: Content | StreamSource,
  config: HashConfig,
  options: StreamOptions,
): Digest | Promise<Digest> {
  if (isContent(content)) {
    const { length } = resolveContent(content, config.acceptsStrings);
    const isSmall = length <= SLICE_LENGTH / 4 || (length <= MAX_UNSLICED_LENGTH && shouldUseWasm(config.engine));
    const digest = isSmall ? hashInOneStep(content, config) : tryHashWithSubtle(content, config);
    if (digest) {
      options.onProgress?.(length);
      return digest;
    }
  }
  return consumeSource(content, () => new StreamHasher(config, options), options.signal);
}

/**
 * Hashes with the host's fastest SHA-256. Content in memory is read or copied before this returns. Small content yields
 * no promise where the host's SHA-256 is synchronous, which makes appending a tenth faster.
 */
export function hashAnyContent(
  anyContent: AnyContent,
  profile: ProfileLike,
  options: StreamOptions,
): Digest | Promise<Digest> {
  const content = unwrapContent(anyContent);
  const config = resolveHashConfig(profile, options);
  return isContent(content) || isStreamSource(content)
    ? hashSource(content, config, options)
    : hashInOneStep(content, config);
}

/** Resolves to the digest of a stream, a body or content in memory. On an error or an abort, a stream is cancelled. */
export async function hashStream(
  source: StreamSource | ContentInput | Request | Response,
  profile: ProfileLike,
  options: StreamOptions = NO_OPTIONS,
): Promise<Digest> {
  checkPropertyNames(options, STREAM_OPTION_NAMES, "the options");
  const config = resolveHashConfig(profile, options);
  // `consumeSource` refuses a stream that was read, and testing that twice would add half to a short call.
  const content = isStreamSource(source) ? source : unwrapSource(source);
  if (isContent(content)) options.signal?.throwIfAborted();
  return hashSource(content, config, options);
}
