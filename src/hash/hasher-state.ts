// The stored form of a resumable hasher, version 1. docs/specification.md defines it.
import { hexToBytes } from "@noble/hashes/utils.js";
import { MAX_NON_STARTERS } from "../core/abi.ts";
import { areBytesEqual, concatBytes, EMPTY_BYTES, encodeUtf8 } from "../core/bytes.ts";
import { createInvalidArgumentError } from "../core/errors.ts";
import { createPortableSha256 } from "./engine/dispatch.ts";
import type { Engine } from "./engine/engines.ts";
import { SHA256_BLOCK_SIZE, type Sha256State } from "./engine/sha256.ts";
import type { PipelineCarry } from "./engine/windows.ts";

export interface HasherState {
  /** The SHA-256 of the profile's RFC 8785 text. */
  profileDigest: Uint8Array;
  /** The SHA-256 of the salt, or of no bytes. */
  saltDigest: Uint8Array;
  sha256: Sha256State;
  carry: PipelineCarry;
  /** The high surrogate that ended the last string chunk, or "". */
  highSurrogate: string;
}

const MAGIC = "RHS";
const VERSION = 1;
const DIGEST_SIZE = 32;
/** A starter and its marks, and an incomplete UTF-8 sequence. */
const MAX_PENDING_TEXT_BYTES = 4 * (1 + MAX_NON_STARTERS) + 3;

/** The offset of each field. Integers are big-endian. The pending text and a checksum follow the partial block. */
const OFFSETS = {
  version: 3,
  profileDigest: 4,
  saltDigest: 36,
  words: 68,
  hashedBytes: 100,
  inputBytes: 108,
  decodedBytes: 116,
  base64Bits: 124,
  sextetCount: 128,
  paddingCount: 129,
  highSurrogate: 130,
  partialBlock: 132,
};

export function computeSha256Bytes(bytes: Uint8Array = EMPTY_BYTES, engine: Engine): Uint8Array {
  const sha256 = createPortableSha256(engine);
  sha256.write(bytes, true);
  return hexToBytes(sha256.hex);
}

export function encodeHasherState(state: HasherState, engine: Engine): Uint8Array<ArrayBuffer> {
  const { sha256, carry } = state;
  const header = new Uint8Array(OFFSETS.partialBlock);
  const view = new DataView(header.buffer);
  header.set(encodeUtf8(MAGIC));
  header[OFFSETS.version] = VERSION;
  header.set(state.profileDigest, OFFSETS.profileDigest);
  header.set(state.saltDigest, OFFSETS.saltDigest);
  for (const [index, word] of sha256.words.entries()) view.setInt32(OFFSETS.words + 4 * index, word);
  view.setBigUint64(OFFSETS.hashedBytes, BigInt(sha256.totalBytes));
  view.setBigUint64(OFFSETS.inputBytes, BigInt(carry.inputBytes));
  view.setBigUint64(OFFSETS.decodedBytes, BigInt(carry.decodedBytes));
  view.setUint32(OFFSETS.base64Bits, carry.base64Bits);
  header[OFFSETS.sextetCount] = carry.sextetCount;
  header[OFFSETS.paddingCount] = carry.paddingCount;
  view.setUint16(OFFSETS.highSurrogate, state.highSurrogate ? state.highSurrogate.charCodeAt(0) : 0);
  const body = concatBytes([header, sha256.partialBlock, carry.pendingText]);
  return concatBytes([body, computeSha256Bytes(body, engine)]);
}

export function decodeHasherState(bytes: Uint8Array, engine: Engine): HasherState {
  if (!areBytesEqual(bytes.subarray(0, OFFSETS.version), encodeUtf8(MAGIC)))
    throw createInvalidArgumentError(`the state was not made by saveState(): it does not start with "${MAGIC}"`);
  const body = bytes.subarray(0, -DIGEST_SIZE);
  if (!areBytesEqual(computeSha256Bytes(body, engine), bytes.subarray(-DIGEST_SIZE)))
    throw createInvalidArgumentError(`the state (${bytes.length} bytes) is truncated or corrupt: its checksum differs`);
  if (bytes[OFFSETS.version] !== VERSION)
    throw createInvalidArgumentError(`the state has version ${bytes[OFFSETS.version]}; this release reads ${VERSION}`);
  const createRangeError = (): Error => createInvalidArgumentError("the state has a field that is out of range");
  if (body.length < OFFSETS.partialBlock) throw createRangeError();

  const view = new DataView(body.buffer, body.byteOffset, body.length);
  const [totalBytes, inputBytes, decodedBytes] = [OFFSETS.hashedBytes, OFFSETS.inputBytes, OFFSETS.decodedBytes].map(
    (offset) => Number(view.getBigUint64(offset)),
  );
  const [sextetCount, paddingCount] = body.subarray(OFFSETS.sextetCount);
  const base64Bits = view.getUint32(OFFSETS.base64Bits);
  const surrogate = view.getUint16(OFFSETS.highSurrogate);
  const textOffset = OFFSETS.partialBlock + (totalBytes % SHA256_BLOCK_SIZE);
  const isInRange =
    Number.isSafeInteger(Math.max(totalBytes, inputBytes, decodedBytes)) &&
    sextetCount < 4 &&
    (paddingCount === 0 || (sextetCount >= 2 && sextetCount + paddingCount <= 4)) &&
    base64Bits < 64 ** sextetCount &&
    (surrogate === 0 || surrogate >> 10 === 0xd800 >> 10) &&
    textOffset <= body.length &&
    body.length - textOffset <= MAX_PENDING_TEXT_BYTES;
  if (!isInRange) throw createRangeError();
  const copyRange = (start: number, end: number): Uint8Array => new Uint8Array(body.subarray(start, end));
  return {
    profileDigest: copyRange(OFFSETS.profileDigest, OFFSETS.saltDigest),
    saltDigest: copyRange(OFFSETS.saltDigest, OFFSETS.words),
    sha256: {
      words: new Int32Array(8).map((_, index) => view.getInt32(OFFSETS.words + 4 * index)),
      totalBytes,
      partialBlock: copyRange(OFFSETS.partialBlock, textOffset),
    },
    carry: {
      inputBytes,
      decodedBytes,
      base64Bits,
      sextetCount,
      paddingCount,
      pendingText: copyRange(textOffset, body.length),
    },
    highSurrogate: surrogate ? String.fromCharCode(surrogate) : "",
  };
}
