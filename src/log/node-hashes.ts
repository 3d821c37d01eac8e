// The leaf and node hashes of RFC 6962, section 2.1. A list of hashes is one array, with HASH_BYTES for each.
import { sha256 } from "@noble/hashes/sha2.js";
import { WINDOW_SIZE } from "../core/abi.ts";
import { concatBytes, encodeUtf8 } from "../core/bytes.ts";
import { shouldUseWasm } from "../hash/engine/dispatch.ts";
import type { Engine } from "../hash/engine/engines.ts";
import { getSharedInstance } from "../hash/engine/wasm/session.ts";

export const HASH_BYTES = 32;
/** A leaf's data is a `receipt_hash` in ASCII, with its "sha256:". */
export const LEAF_DATA_BYTES = 71;

const LEAF_PREFIX = 0;
const NODE_PREFIX = 1;

/** Hashes `prefix` followed by each complete `messageLength` bytes of `messages`. */
function hashMessages(prefix: number, messages: Uint8Array, messageLength: number, engine: Engine): Uint8Array {
  const messageCount = Math.floor(messages.length / messageLength);
  const hashes = new Uint8Array(messageCount * HASH_BYTES);
  const instance = shouldUseWasm(engine) ? getSharedInstance() : undefined;
  const batchSize = instance ? Math.floor(WINDOW_SIZE / messageLength) : 1;
  for (let index = 0; index < messageCount; index += batchSize) {
    const count = Math.min(batchSize, messageCount - index);
    const batch = messages.subarray(index * messageLength, (index + count) * messageLength);
    if (instance) {
      instance.views.window.set(batch);
      instance.kernels.hashPrefixedMessages(prefix, messageLength, count);
      hashes.set(instance.getByteRange(instance.scratch, count * HASH_BYTES), index * HASH_BYTES);
    } else hashes.set(sha256(concatBytes([Uint8Array.of(prefix), batch])), index * HASH_BYTES);
  }
  return hashes;
}

/** Each of `receiptHashes` must be a well-formed digest, since they are split by length. */
export function hashLeaves(receiptHashes: readonly string[], engine: Engine = "auto"): Uint8Array {
  return hashLeafData(encodeUtf8(receiptHashes.join("")), LEAF_DATA_BYTES, engine);
}

/** `leaves` is the concatenated data of leaves that have `leafLength` bytes each. */
export function hashLeafData(leaves: Uint8Array, leafLength: number, engine: Engine = "auto"): Uint8Array {
  return hashMessages(LEAF_PREFIX, leaves, leafLength, engine);
}

/** Returns the root of the tree over `hashes`. A node with no sibling moves up unchanged, as the RFC's splits imply. */
export function computeRootHash(hashes: Uint8Array, engine: Engine = "auto"): Uint8Array {
  if (hashes.length === 0) return sha256(hashes);
  let level = hashes;
  while (level.length > HASH_BYTES) {
    const parents = hashMessages(NODE_PREFIX, level, 2 * HASH_BYTES, engine);
    level = 2 * parents.length === level.length ? parents : concatBytes([parents, level.subarray(-HASH_BYTES)]);
  }
  return level;
}
