// The memory map. Nothing is allocated: each buffer has a fixed address, and only the tables at the top grow.
import {
  LANES,
  MAX_BATCH_SIZE,
  MAX_MESSAGE_BYTES,
  NARROW_DIGIT_BITS,
  WIDE_DIGIT_BITS,
} from "../../src/keys/curves/abi";
import { ELEMENT } from "./field";
import { INTEGER } from "./integers";

/** Enough for 257 bits and a sign. With either width, that is a whole number of digits for each lane. */
export const SCALAR_BITS: usize = 264;
/** A signature's sum has a term for each digit of two scalars. */
export const MAX_TERMS_PER_SIGNATURE: usize = (2 * SCALAR_BITS) / NARROW_DIGIT_BITS;

export const POINT: usize = 2 * ELEMENT;
const MAX_POINT_COUNT: usize = max<usize>(
  1 << (WIDE_DIGIT_BITS - 1),
  (MAX_BATCH_SIZE * MAX_TERMS_PER_SIGNATURE) / LANES,
);

/** Above the compiler's static data: a signature, a key and a message, with room to pad it. */
export const INPUT: usize = 16384;
export const RESULTS: usize = INPUT + MAX_MESSAGE_BYTES + 1024;
/** For each signature, the coordinate that its sum must have. */
export const EXPECTED: usize = RESULTS + MAX_BATCH_SIZE;
/** For each signature, the address of each entry to add, plus one if it is to be subtracted. */
export const TERMS: usize = EXPECTED + INTEGER * MAX_BATCH_SIZE;
export const POINTS: usize = TERMS + 4 * MAX_TERMS_PER_SIGNATURE * MAX_BATCH_SIZE;
export const DENOMINATORS: usize = POINTS + POINT * MAX_POINT_COUNT;
export const INVERSES: usize = DENOMINATORS + (ELEMENT * MAX_POINT_COUNT) / 2;
export const TABLES: usize = (INVERSES + (ELEMENT * MAX_POINT_COUNT) / 2 + 0xfff) & ~0xfff;

export function growMemory(end: usize): bool {
  const missingPages = <i32>((end + 0xffff) >> 16) - memory.size();
  return missingPages <= 0 || memory.grow(missingPages) >= 0;
}
