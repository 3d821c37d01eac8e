// HKDF-SHA-256 (RFC 5869) for one block of output, over HMAC (RFC 2104).
import { INPUT, SCRATCH, SHA_INPUT } from "../memory";
import { clearBlock, copyBytes, splatByte } from "../simd";
import { BLOCK_SIZE, DIGEST_SIZE, digestInput } from "./index";

const INNER_PAD = 0x36;
const OUTER_PAD = 0x5c;

/** The key of the current HMAC, zero-padded to a block. */
const KEY: usize = SCRATCH;
/** The HMAC message, which follows the padded key. */
const MESSAGE: usize = SHA_INPUT + BLOCK_SIZE;

function writePaddedKey(pad: u32): void {
  for (let offset: usize = 0; offset < BLOCK_SIZE; offset += 16) {
    v128.store(SHA_INPUT + offset, v128.xor(v128.load(KEY + offset), splatByte(pad)));
  }
}

/** Authenticates MESSAGE under KEY. The result replaces KEY, ready to key the next HMAC. */
function computeHmac(length: usize): void {
  writePaddedKey(INNER_PAD);
  digestInput(BLOCK_SIZE + length, MESSAGE);
  writePaddedKey(OUTER_PAD);
  digestInput(BLOCK_SIZE + DIGEST_SIZE, KEY);
  clearBlock(KEY + DIGEST_SIZE);
}

/** Takes the salt, the input key material and the info from INPUT, in that order. Leaves 32 bytes in SCRATCH. */
export function deriveKey(saltLength: usize, materialLength: usize, infoLength: usize): void {
  if (saltLength > BLOCK_SIZE) {
    copyBytes(SHA_INPUT, INPUT, saltLength);
    digestInput(saltLength, KEY);
    clearBlock(KEY + DIGEST_SIZE);
  } else {
    clearBlock(copyBytes(KEY, INPUT, saltLength));
  }
  // Extract (section 2.2).
  copyBytes(MESSAGE, INPUT + saltLength, materialLength);
  computeHmac(materialLength);
  // Expand (section 2.3): the first block is that of the info and the counter 1.
  store<u8>(copyBytes(MESSAGE, INPUT + saltLength + materialLength, infoLength), 1);
  computeHmac(infoLength + 1);
}
