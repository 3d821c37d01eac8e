// SHA-512 (FIPS 180-4, section 6.4). scripts/generate/sha512-block.ts writes its rounds.
import { compress, INITIAL_STATE, swapped } from "../../build/assembly/sha512-block";

const BLOCK_SIZE: usize = 128;

/** Pads the input in place, which writes up to two blocks past it. */
export function sha512(digest: usize, start: usize, length: usize): void {
  const end = start + ((length + 16 + BLOCK_SIZE) & ~(BLOCK_SIZE - 1));
  for (let offset = start + length; offset < end; offset += 16) v128.store(offset, i8x16.splat(0));
  store<u8>(start + length, 0x80);
  store<u32>(end - 4, bswap<u32>(8 * length));
  for (let offset: usize = 0; offset < 64; offset += 16) v128.store(digest + offset, v128.load(offset, INITIAL_STATE));
  for (let block = start; block < end; block += BLOCK_SIZE) compress(digest, block);
  for (let offset: usize = 0; offset < 64; offset += 16)
    v128.store(digest + offset, swapped(v128.load(digest + offset)));
}
