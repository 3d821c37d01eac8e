// Incremental hashing, with a state that can be saved and restored.
import { hexToBytes } from "@noble/hashes/utils.js";
import { CANONICAL_JSON } from "../core/abi.ts";
import { areBytesEqual, EMPTY_BYTES, getTypeTag, isBytes } from "../core/bytes.ts";
import { DIGEST_PREFIX_LENGTH, type Digest } from "../core/digest.ts";
import { createInvalidArgumentError, formatChoices, quoteText, ReceiptHashError } from "../core/errors.ts";
import { checkPropertyNames } from "../core/options.ts";
import type { Content, Stage } from "../core/stage.ts";
import {
  getProfileSteps,
  HASH_OPTION_NAMES,
  type HashConfig,
  type HashOptions,
  NO_OPTIONS,
  resolveHashConfig,
  startPipeline,
} from "./config.ts";
import { type ContentInput, isArrayBuffer, resolveContent } from "./content.ts";
import { encodeBase64 } from "./engine/base64.ts";
import { createEnginePipeline, createPortableSha256, createSha256 } from "./engine/dispatch.ts";
import { checkEngine, type Engine } from "./engine/engines.ts";
import type { Sha256 } from "./engine/sha256.ts";
import type { PipelineCarry } from "./engine/windows.ts";
import { hashValue } from "./hash.ts";
import { computeSha256Bytes, decodeHasherState, encodeHasherState, type HasherState } from "./hasher-state.ts";
import { InputBuffer } from "./input-buffer.ts";
import { createProfile, type ProfileLike } from "./profile/presets.ts";
import { deriveSalt } from "./profile/salt.ts";
import type { HashingProfile } from "./profile/schema.ts";

const DIGEST_ENCODINGS = ["hex", "base64", "base64url"] as const;
export type DigestEncoding = (typeof DIGEST_ENCODINGS)[number];

export interface Hasher {
  /** Adds a chunk, which may end anywhere. Invalid content is refused by this call or a later one. */
  update(chunk: ContentInput): this;
  /** Ends the content, and returns `sha256:` and 64 hex digits. It may be called again. */
  digest(): Digest;
  /** The same, without the prefix, in the given encoding. */
  digest(encoding: DigestEncoding | undefined): string;
  /** Returns the state for `restoreHasher`. It needs `resumable`, and leaves this hasher usable. */
  saveState(): Uint8Array<ArrayBuffer>;
}

export interface HasherOptions extends HashOptions {
  /** Enables `saveState`. It uses this library's SHA-256, since the host's cannot be saved. */
  resumable?: boolean | undefined;
}

const HASHER_OPTION_NAMES = [...HASH_OPTION_NAMES, "resumable"];

const EMPTY_CARRY: PipelineCarry = {
  inputBytes: 0,
  decodedBytes: 0,
  base64Bits: 0,
  sextetCount: 0,
  paddingCount: 0,
  pendingText: EMPTY_BYTES,
};

/** Is given the unpaired high surrogate at the end of the input, if any. */
type StateEncoder = (highSurrogate: string) => Uint8Array<ArrayBuffer>;

class IncrementalHasher implements Hasher {
  // `#private`, so that logging a hasher shows none of its content.
  readonly #sha256: Sha256;
  readonly #input: InputBuffer;
  readonly #encodeState: StateEncoder | undefined;

  constructor(sha256: Sha256, input: InputBuffer, encodeState?: StateEncoder) {
    this.#sha256 = sha256;
    this.#input = input;
    this.#encodeState = encodeState;
  }

  update(chunk: ContentInput, inputEncoding?: unknown): this {
    // node:crypto takes an encoding here. `chunks.forEach(hasher.update, hasher)` passes an index, which is harmless.
    if (typeof inputEncoding === "string")
      throw createInvalidArgumentError(
        `update() takes no input encoding, but was given ${quoteText(inputEncoding)}; pass the text alone, or its decoded bytes`,
      );
    this.#input.add(chunk);
    return this;
  }

  digest(): Digest;
  digest(encoding: DigestEncoding | undefined): string;
  digest(encoding?: DigestEncoding): string {
    if (encoding !== undefined && !DIGEST_ENCODINGS.includes(encoding))
      throw createInvalidArgumentError(
        `the digest's encoding must be ${formatChoices(DIGEST_ENCODINGS)}, not ${quoteText(String(encoding))}`,
      );
    this.#input.finish();
    const { hex } = this.#sha256;
    if (encoding === undefined) return `sha256:${hex}`;
    if (encoding === "hex") return hex;
    const base64 = encodeBase64(hexToBytes(hex));
    return encoding === "base64" ? base64 : base64.replaceAll("+", "-").replaceAll("/", "_").replace("=", "");
  }

  saveState(): Uint8Array<ArrayBuffer> {
    if (!this.#encodeState) throw createInvalidArgumentError("saveState() needs a hasher with { resumable: true }");
    return this.#encodeState(this.#input.flushCompleteInput());
  }
}

const profileDigests = /* @__PURE__ */ new WeakMap<HashingProfile, Uint8Array>();

function computeProfileDigest(profile: HashingProfile, engine: Engine): Uint8Array {
  const digest =
    profileDigests.get(profile) ?? hexToBytes(hashValue(profile, "json", { engine }).slice(DIGEST_PREFIX_LENGTH));
  profileDigests.set(profile, digest);
  return digest;
}

function createResumableHasher(profile: HashingProfile, engine: Engine, state: HasherState): Hasher {
  const steps = getProfileSteps(profile);
  if (steps & CANONICAL_JSON)
    throw createInvalidArgumentError("a JSON profile cannot be resumable, since its state holds every open object");
  const sha256 = createPortableSha256(engine);
  sha256.importState(state.sha256);
  const pipeline = steps ? createEnginePipeline(steps, engine, sha256) : undefined;
  pipeline?.importCarry(state.carry);
  const input = new InputBuffer(pipeline ?? (sha256 as Stage<Content>), profile.encoding !== "binary");
  if (state.highSurrogate) input.add(state.highSurrogate);
  return new IncrementalHasher(sha256, input, (highSurrogate) => {
    const carry = pipeline?.exportCarry() ?? EMPTY_CARRY;
    return encodeHasherState({ ...state, sha256: sha256.exportState(), carry, highSurrogate }, engine);
  });
}

function createInitialState(profile: HashingProfile, { salt = EMPTY_BYTES, engine }: HashConfig): HasherState {
  const sha256 = createPortableSha256(engine);
  sha256.write(salt, false);
  return {
    profileDigest: computeProfileDigest(profile, engine),
    saltDigest: computeSha256Bytes(salt, engine),
    sha256: sha256.exportState(),
    carry: EMPTY_CARRY,
    highSurrogate: "",
  };
}

/** Hashers are independent of each other, and need no disposal. */
export function createHasher(profileLike: ProfileLike, options: HasherOptions = NO_OPTIONS): Hasher {
  checkPropertyNames(options, HASHER_OPTION_NAMES, "the options");
  const config = resolveHashConfig(profileLike, options);
  if (options.resumable === true) {
    const profile = createProfile(profileLike);
    return createResumableHasher(profile, config.engine, createInitialState(profile, config));
  }
  const sha256 = createSha256(config.engine);
  return new IncrementalHasher(sha256, new InputBuffer(startPipeline(config, sha256), config.acceptsStrings));
}

/** Continues from a state that `saveState` returned. The salt is part of the state: any that is given must match it. */
export function restoreHasher(
  savedState: Uint8Array | ArrayBufferLike,
  profileLike: ProfileLike,
  options: HasherOptions = NO_OPTIONS,
): Hasher {
  checkPropertyNames(options, HASHER_OPTION_NAMES, "the options");
  if (!isBytes(savedState) && !isArrayBuffer(savedState))
    throw createInvalidArgumentError(`the state must be bytes, not ${getTypeTag(savedState)}`);
  const profile = createProfile(profileLike);
  const engine = checkEngine(options.engine);
  const state = decodeHasherState(resolveContent(savedState) as Uint8Array, engine);
  if (!areBytesEqual(state.profileDigest, computeProfileDigest(profile, engine)))
    throw createInvalidArgumentError("the state was saved under a different profile");
  const { salt, key, receiptId } = options;
  const specifiesSalt = (salt ?? key ?? (profile.salt_mode === "per_receipt" ? receiptId : undefined)) !== undefined;
  if (specifiesSalt && !areBytesEqual(state.saltDigest, computeSha256Bytes(deriveSalt(profile, options), engine)))
    throw new ReceiptHashError("salt-wrong", "the state was saved with a different salt, key or receiptId");
  return createResumableHasher(profile, engine, state);
}
