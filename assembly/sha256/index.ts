// SHA-256 over SHA_INPUT. The caller stores the state between calls, so any number of hashes can be in progress.
import { compressBlocks, INITIAL_STATE } from "../../build/assembly/sha256-blocks";
import { SHA_INPUT } from "../memory";
import { clearBlock, copyBytes, getHighNibbles, getLowNibbles } from "../simd";
import { loadBigEndian } from "./schedule";

export const BLOCK_SIZE: usize = 64;
export const DIGEST_SIZE: usize = 32;

/** The eight state words directly precede the input, so that one copy moves them and a partial block. */
const STATE: usize = SHA_INPUT - DIGEST_SIZE;

export function startSha256(): void {
  copyBytes(STATE, INITIAL_STATE, DIGEST_SIZE);
}

/** Compresses the complete blocks, moves the remainder to SHA_INPUT, and returns the remainder's length. */
export function updateSha256(length: usize): usize {
  const remainder = length % BLOCK_SIZE;
  const end = SHA_INPUT + length - remainder;
  compressBlocks(STATE, SHA_INPUT, end);
  copyBytes(SHA_INPUT, end, remainder);
  return remainder;
}

/** Pads the last `length` of `totalBytes` bytes (FIPS 180-4, section 5.1.1), and hashes them. */
function compressFinalBlocks(length: usize, totalBytes: u64): void {
  // The padding is at least the byte 0x80 and the 64-bit count.
  const end = SHA_INPUT + ((length + 1 + 8 + BLOCK_SIZE - 1) & ~(BLOCK_SIZE - 1));
  store<u8>(SHA_INPUT + length, 0x80);
  clearBlock(SHA_INPUT + length + 1);
  store<u64>(end - 8, bswap<u64>(totalBytes << 3));
  compressBlocks(STATE, SHA_INPUT, end);
}

/** Hashes a whole message in SHA_INPUT, and writes the digest's bytes. */
export function digestInput(length: usize, output: usize): void {
  startSha256();
  compressFinalBlocks(length, length);
  v128.store(output, loadBigEndian(STATE));
  v128.store(output, loadBigEndian(STATE + 16), 16);
}

/** Hashes the last `length` of `totalBytes` bytes, and leaves the digest in SHA_INPUT as 64 hex digits. */
export function finishSha256(length: usize, totalBytes: f64): void {
  compressFinalBlocks(length, <u64>totalBytes);
  writeHex(SHA_INPUT, loadBigEndian(STATE));
  writeHex(SHA_INPUT + 32, loadBigEndian(STATE + 16));
}

function writeHex(output: usize, bytes: v128): void {
  const digits = i8x16(48, 49, 50, 51, 52, 53, 54, 55, 56, 57, 97, 98, 99, 100, 101, 102);
  const high = i8x16.swizzle(digits, getHighNibbles(bytes));
  const low = i8x16.swizzle(digits, getLowNibbles(bytes));
  v128.store(output, i8x16.shuffle(high, low, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23));
  v128.store(output, i8x16.shuffle(high, low, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31), 16);
}
