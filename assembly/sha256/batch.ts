// SHA-256 of many short messages in one call, for Merkle trees.
import { INPUT, SCRATCH, SHA_INPUT } from "../memory";
import { copyBytes } from "../simd";
import { DIGEST_SIZE, digestInput } from "./index";

/** Hashes the byte `prefix` followed by each `messageLength` bytes of INPUT, and writes the digests to SCRATCH. */
export function hashPrefixedMessages(prefix: u32, messageLength: usize, messageCount: usize): void {
  for (let index: usize = 0; index < messageCount; index++) {
    store<u8>(SHA_INPUT, prefix);
    copyBytes(SHA_INPUT + 1, INPUT + index * messageLength, messageLength);
    digestInput(1 + messageLength, SCRATCH + index * DIGEST_SIZE);
  }
}
